# Fine-tunes a small chat model with LoRA. Each line of the data is {"messages": [{"role": ..., "content": ...}, ...]}.
#   build/trainer --config configs/chat_lora.yaml data.train.path=chats.jsonl

model:
  type: pretrained
  path: hf://HuggingFaceTB/SmolLM2-135M-Instruct
  lora: {r: 8, lora_alpha: 16, target_modules: [q_proj, v_proj]}

data:
  train: {type: text, path: ../data/chats.jsonl, max_length: 512, packing: true}
  val: {holdout: 0.05}

optimizer: {type: adamw, lr: 1e-3, weight_decay: 0}

schedule: {type: linear, warmup_steps: 5}

train:
  epochs: 1
  batch_size: 1
  global_batch_size: 4
  clip_grad_norm: 1.0
