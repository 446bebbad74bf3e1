# ResNet-18 on CIFAR-10 with Adam, gradient accumulation and clipping. Its accuracy has not been measured.
# Unpack the binary edition (cifar-10-binary.tar.gz) in data/ at the top of the repository, or set CIFAR10.
#   mpirun -np 4 build/trainer --config configs/cifar10_resnet18.yaml

model: {type: resnet18, num_classes: 10, stem: cifar}

data:
  train:
    type: cifar
    path: ${CIFAR10:-../data}
    split: train
    transforms:
      - {type: random_crop, size: 32, padding: 4}
      - {type: random_horizontal_flip}
      - &normalize {type: normalize, mean: [0.4914, 0.4822, 0.4465], std: [0.2470, 0.2435, 0.2616]}
      - {type: cutout, size: 16}
  val:
    holdout: 0.05
    transforms: [*normalize]
  test:
    type: cifar
    path: ${CIFAR10:-../data}
    split: test
    transforms: [*normalize]

optimizer: {type: adam, lr: 1e-3}
schedule: {type: cosine, warmup_epochs: 1}

train:
  epochs: 50
  batch_size: 32
  gradient_accumulation: 4
  clip_grad_norm: 1.0
