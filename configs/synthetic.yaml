# Needs no data, and trains in seconds: a check that an installation works.
#   trainer --config synthetic.yaml --ranks 2

model:
  layers:
    - {type: conv2d, out_channels: 16, kernel_size: 3}
    - {type: batch_norm}
    - {type: relu}
    - {type: conv2d, out_channels: 16, kernel_size: 3, stride: 2}
    - {type: relu}
    - {type: flatten}
    - {type: linear, out_features: 10}

data:
  train: {type: synthetic, shape: [1, 28, 28], size: 2000, classes: 10}
  val: {holdout: 0.1}

optimizer: {type: adamw, lr: 1e-3}
train: {epochs: 2, batch_size: 32, global_batch_size: 128}
