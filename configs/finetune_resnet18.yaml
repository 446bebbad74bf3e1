# Fine-tunes an ImageNet ResNet-18 on a folder for each class. Its accuracy on photographs has not been measured.
# RESNET18 is torchvision's .pth file, or hf://timm/resnet18.a1_in1k.
#   IMAGES=$PWD/pets RESNET18=hf://timm/resnet18.a1_in1k build/trainer --config configs/finetune_resnet18.yaml model.num_classes=37

model:
  type: resnet18
  num_classes: 10
  weights:
    path: ${RESNET18:-../data/resnet18.safetensors}
    skip: ["fc.*"]

data:
  train:
    type: image_folder
    path: ${IMAGES:-../data/images}
    transforms:
      - {type: random_resized_crop, size: 224, scale: [0.35, 1]}
      - {type: random_horizontal_flip}
      - &normalize {type: normalize, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  val:
    holdout: 0.1
    transforms:
      - {type: resize, size: 256}
      - {type: center_crop, size: 224}
      - *normalize

loss: {type: cross_entropy, label_smoothing: 0.1}

optimizer:
  type: adamw
  lr: 3e-3
  weight_decay: 0.01
  param_groups:
    - {name: backbone, match: ["conv1.*", "bn1.*", "layer*"], lr_mult: 0.1, frozen_epochs: 1}
    - {name: no_decay, kind: [norm, bias], weight_decay: 0}

schedule: {type: cosine, warmup_epochs: 1}

train:
  epochs: 10
  batch_size: 32
  global_batch_size: 64
