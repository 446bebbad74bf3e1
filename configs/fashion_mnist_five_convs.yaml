# Five convolutions on Fashion-MNIST, with flips: slower than the quick start, and more accurate.
#   build/trainer --config configs/fashion_mnist_five_convs.yaml
extends: fashion_mnist.yaml

model:
  layers:
    - &conv {type: conv2d, out_channels: 32, kernel_size: 3, padding: 1, bias: false}
    - {type: batch_norm}
    - {type: max_pool2d, kernel_size: 2}
    - {type: relu}
    - repeat: 2
      layers: [{<<: *conv, out_channels: 64}, {type: batch_norm}, {type: relu}]
    - {type: max_pool2d, kernel_size: 2}
    - repeat: 2
      layers: [{<<: *conv, out_channels: 128}, {type: batch_norm}, {type: relu}]
    - {type: max_pool2d, kernel_size: 3, stride: 2}
    - {type: flatten}
    - {type: dropout, p: 0.3}
    - {type: linear, name: head, out_features: 10}

data:
  train:
    transforms:
      - {type: random_horizontal_flip}
      - {type: normalize, mean: 0.286, std: 0.353}

loss: {label_smoothing: 0.1}
optimizer: {weight_decay: 0.05}
schedule: {warmup_epochs: 1}

train: {epochs: 10}
log: {every_steps: 200}
