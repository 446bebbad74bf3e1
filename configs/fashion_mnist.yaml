# The quick start: two convolution blocks on Fashion-MNIST.
#   mpirun -np 2 build/trainer --config configs/fashion_mnist.yaml
# The default path is that of Debian's dataset-fashion-mnist; set FASHION_MNIST to use another folder.

model:
  layers:
    - {type: conv2d, name: conv1, out_channels: 32, kernel_size: 3, padding: 1, bias: false}
    - {type: batch_norm, name: bn1}
    - {type: relu}
    - {type: max_pool2d, kernel_size: 2}
    - {type: conv2d, name: conv2, out_channels: 64, kernel_size: 3, padding: 1, bias: false}
    - {type: batch_norm, name: bn2}
    - {type: relu}
    - {type: max_pool2d, kernel_size: 2}
    - {type: flatten}
    - {type: linear, name: hidden, out_features: 128, bias: false}
    - {type: batch_norm, name: bn3}
    - {type: relu}
    - {type: linear, name: head, out_features: 10}

data:
  train:
    type: idx
    images: ${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}/train-images-idx3-ubyte.gz
    labels: ${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}/train-labels-idx1-ubyte.gz
    transforms: &normalize
      - {type: normalize, mean: 0.286, std: 0.353}
  val:
    holdout: 0.05
    transforms: *normalize
  test:
    type: idx
    images: ${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}/t10k-images-idx3-ubyte.gz
    labels: ${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}/t10k-labels-idx1-ubyte.gz
    transforms: *normalize

optimizer: {type: adamw, lr: 3e-3}
schedule: {type: cosine}

train:
  epochs: 3
  batch_size: 64
  global_batch_size: 128

log: {every_steps: 50}
