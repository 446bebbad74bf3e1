# Tunes the quick start's network on 10,000 Fashion-MNIST images, scored on 5,000 more.
#   build/trainer sweep --config configs/fashion_mnist_sweep.yaml --jobs 2

extends: fashion_mnist.yaml

data:
  train: {range: [0, 15000]}
  val: {holdout: 0.3333}
  test: null

optimizer: {type: sgd, lr: 0.05, momentum: 0.9}
train: {epochs: 9}

sweep:
  metric: val.accuracy
  method: random
  trials: 18
  parameters:
    optimizer.lr: {log_uniform: [1e-3, 1]}
    optimizer.weight_decay: {log_uniform: [1e-5, 1e-2]}
    train.global_batch_size: [64, 128, 256]
  pruner: {type: asha, grace_epochs: 1, reduction_factor: 3}
