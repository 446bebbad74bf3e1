# Fine-tunes ViT-Base on a folder for each class, with the model's own preprocessing. Its accuracy has not been measured.
#   build/trainer --config configs/finetune_vit.yaml data.train.path=pets model.num_classes=37

model:
  type: pretrained
  path: hf://google/vit-base-patch16-224
  num_classes: 10

data:
  train: {type: image_folder, path: ../data/images}
  val: {holdout: 0.1}

optimizer:
  type: adamw
  lr: 5e-5
  param_groups:
    - {name: head, match: "classifier.*", lr_mult: 20}
    - {name: no_decay, kind: [norm, bias], weight_decay: 0}

schedule: {type: cosine, warmup_steps: 20}

train:
  epochs: 3
  batch_size: 8
  global_batch_size: 32
  clip_grad_norm: 1.0
