# Fine-tunes DistilBERT on a CSV or JSON Lines file with the fields text and label.
#   build/trainer --config configs/text_classifier.yaml data.train.path=reviews.csv model.num_classes=2

model:
  type: pretrained
  path: hf://distilbert/distilbert-base-uncased
  num_classes: 2

data:
  train: {type: text, path: ../data/reviews.csv, max_length: 128}
  val: {holdout: 0.1}

optimizer:
  type: adamw
  lr: 3e-5
  param_groups:
    - {name: no_decay, kind: [norm, bias], weight_decay: 0}

schedule: {type: linear, warmup_steps: 10}

train:
  epochs: 2
  batch_size: 8
  global_batch_size: 16
  clip_grad_norm: 1.0
