# A GPT-2 of 0.8 million parameters that learns a text byte by byte.
#   TEXT=$PWD/book.txt build/trainer --config configs/gpt_from_scratch.yaml

tokenizer: bytes

model:
  type: gpt2
  n_layer: 4
  n_head: 4
  n_embd: 128
  n_positions: 64
  resid_pdrop: 0
  embd_pdrop: 0
  attn_pdrop: 0

data:
  train:
    type: text
    path: ${TEXT:-../data/text.txt}
  val: {holdout: 0.05}

optimizer:
  type: adamw
  lr: 2e-3
  betas: [0.9, 0.99]
  weight_decay: 0.1
  param_groups:
    - {name: no_decay, kind: [norm, bias], weight_decay: 0}

schedule: {type: cosine, warmup_steps: 100, min_factor: 0.1}

train:
  steps: 2000
  batch_size: 12
  global_batch_size: 12
  clip_grad_norm: 1.0

log: {every_steps: 100, samples: ["The "]}
