# Every key of a config. The reader takes its defaults from here, and `trainer schema` prints it as a JSON Schema and as docs/reference.md.
#
# A key is [kind, default or "required" or ~, meaning]. A kind is one of these, or several joined by " | ":
#   integer, number, boolean, text, path, duration, size, map    a value of that sort
#   <block>                                                      a map with that block's keys
#   [K], [K, K], K...                                            a list of K, a pair, and one K or a list
#   anything else                                                that very word
# Under `types` stand the keys that a `type` adds.

config:
  title: Top level
  keys:
    extends: [path..., ~, configs to start from]
    seed: [integer, 0, "for initial weights, sample order, augmentation and dropout"]
    device: [auto | cpu | cuda, auto, "`auto` takes GPUs if every rank has one"]
    threads: [auto | integer, auto, per rank]
    distributed: [<distributed>, ~, communication between ranks]
    output_dir: [path, ~, "by default `runs/` and the stem of the last `--config`"]
    model: [<layer>, required, "one layer, usually a list of `layers`"]
    tokenizer: [bytes | path, ~, "a Transformers folder, or `hf://OWNER/NAME`; by default the model's"]
    data: [<data>, required, what to train and score on]
    loss: [<loss>..., ~, "one, or a list; the first and each named one get metrics"]
    optimizer: [<optimizer>, required, with its param groups]
    schedule: [<schedule>, ~, "a factor on every group's lr"]
    train: [<train>, required, "the run's length, and what an update does"]
    eval: [<eval>, ~, "when to validate, and what to measure"]
    checkpoint: [<checkpoint>, ~, when to save]
    log: [<log>, ~, when to log]
    sweep: [<sweep>, ~, "read by `trainer sweep` alone"]

train:
  title: Training
  keys:
    epochs: [integer, ~, "the run's length; this or `steps` is required"]
    steps: [integer, ~, "the same, in updates"]
    batch_size: [integer | auto, required, "samples in a micro-batch; `auto` takes [the most that fit](large-models.md#let-the-plan-choose-the-batch-size)"]
    global_batch_size: [integer, ~, "samples in an update, on any number of ranks"]
    gradient_accumulation: [integer, ~, "instead of `global_batch_size`: micro-batches per rank; 1 if neither is given"]
    clip_grad_norm: [number, ~, "limits the norm of the update's gradient"]
    clip_grad_value: [number, ~, "clamps the update's gradient"]
    clip_local_grad_value: [number, ~, "clamps each micro-batch's own gradient"]
    gradient_reduction: [mean | sum, mean, "`sum` multiplies the gradient by the update's number of micro-batches"]
    sync_batch_norm: [boolean, false, pools statistics over the micro-batches that run side by side]
    precision: [fp32 | tf32 | bf16 | fp16, fp32, the precision of the operands of convolutions and matrix products]
    loss_scale: [dynamic | number, ~, "`dynamic` once any layer is fp16"]
    cuda_graph: [boolean, false, "on a GPU, replays programs as CUDA graphs"]
    reproducible: [boolean, false, gives bit-identical results on any number of ranks]
    mixup_alpha: [number, ~, mixes samples within a micro-batch]
    cutmix_alpha: [number, ~, pastes patches within a micro-batch]
    ema_decay: [number, ~, "keeps a moving average of the model, which is what gets scored"]
    ema_warmup: [boolean, ~, "raises the decay from 0 to `ema_decay`, as timm does"]
    early_stopping: [<early_stopping>, ~, finishes when scores stop improving]
    gradient_checkpointing: [boolean, false, "the backward pass [computes each block again](large-models.md#recompute-activations), to save memory"]
    max_memory: [size, ~, "what a rank may use, such as `8GiB`; by default what the device has"]
    max_time: [duration, ~, "per launch: saves after the next update and exits 75"]
    optimize: [boolean, true, "`false` turns off fusion, memory reuse, recomputed batch norms and fast paths, for comparison"]

early_stopping:
  title: Early stopping
  keys:
    patience: [integer, required, "scores of `checkpoint.monitor` in a row without a new best"]

eval:
  title: Validation
  keys:
    every_epochs: [integer, 1, 0 validates only at the end]
    every_steps: [integer, ~, instead of `every_epochs`]
    batch_size: [integer, ~, "by default `train.batch_size`"]
    metrics: [text..., ~, "[more metrics](watching.md#metrics), such as `f1` and `auc`"]

checkpoint:
  title: Checkpoints
  keys:
    every_steps: [integer, 0, "a checkpoint is saved when any of these three is due; 0 is never"]
    every_epochs: [integer, 1, ""]
    every_minutes: [number, 15, ""]
    keep: [integer | all, 3, how many step checkpoints are kept]
    monitor: [text, ~, "what `best` means; by task `val.accuracy`, `val.miou` or `val.loss`"]
    mode: &mode [min | max, ~, "by default the metric's own direction: `min` for losses, `mae` and `rmse`, and `max` for the rest"]

log:
  title: Logging
  keys:
    every_steps: [integer, 10, how often an update gets a log line and a metrics row]
    samples: [text..., ~, prompts that a language model continues at each validation]
    sample_tokens: [integer, ~, "the most tokens in each continuation; by default 64"]
    mlflow: [<mlflow>, ~, "also sends the run to an [MLflow](watching.md#mlflow) server"]

mlflow:
  title: MLflow
  keys:
    uri: [text, required, "the server's address, such as `http://localhost:5000`"]
    experiment: [text, Default, it is created if need be]

distributed:
  title: Ranks
  keys:
    backend: [auto | mpi | nccl, auto, the library that sums gradients and gathers weights]
    shard: [none | optimizer | parameters, none, "what the ranks [divide between them](large-models.md#shard-the-state): optimizer state and gradients (ZeRO-2), or the weights too (ZeRO-3, FSDP)"]
    timeout: [duration, 30m, how long a rank waits for the others before it ends the job]

layer:
  title: Layers
  keys:
    name: [text, ~, "its part of tensor names; by default its position in the list"]
    inputs: [text..., ~, "earlier siblings or the data's named inputs; `input` is the container's, and `backbone.layer3` lies inside a sibling"]
    shares: [text, ~, "applies an earlier layer again, with the same tensors"]
    weights: &weights [path | <weights>, ~, "a file or a folder of pretrained weights, on disk or at `hf://`"]
    lora: [<lora>, ~, "freezes the layer, and trains low-rank adapters on its linear layers"]
    dtype: [fp32 | bf16, ~, "how the weights that `lora` freezes are stored"]
    precision: [fp32 | tf32 | bf16 | fp16, ~, "overrides `train.precision` for this layer and those inside it"]
  types:
    sequential:
      layers: ["[<layer>]", required, implies this type]
      repeat: [integer, ~, "makes copies, named 0, 1 and so on"]
      output: [text, ~, "the layer that gives the result; by default the last"]
    exported:
      path: [path, required, "a .pt2 file from `torch.export.save`"]
    pretrained:
      path: [path, required, "a Transformers folder, or `hf://OWNER/NAME[@REVISION]`"]
      num_classes: [integer | auto, ~, "by default the folder's own head; 0 gives the pooled features"]
      config: [map, ~, "changes to config.json, with the keys of its `model_type` below"]
    gpt2:
      num_classes: &decoder_classes [integer | auto, ~, "makes it a classifier, and not a language model"]
      vocab_size: &vocabulary [integer, ~, "by default the tokenizer's"]
      n_positions: [integer, 1024, ""]
      n_embd: [integer, 768, ""]
      n_layer: [integer, 12, ""]
      n_head: [integer, 12, ""]
      n_inner: [integer, ~, "by default 4 x `n_embd`"]
      activation_function: [gelu | gelu_new | gelu_pytorch_tanh | relu | silu | swish, gelu_new, ""]
      resid_pdrop: [number, 0.1, ""]
      embd_pdrop: [number, 0.1, ""]
      attn_pdrop: [number, 0.1, ""]
      layer_norm_epsilon: [number, 1e-5, ""]
      initializer_range: &deviation [number, 0.02, ""]
      scale_attn_weights: [boolean, true, ""]
      scale_attn_by_inverse_layer_idx: [boolean, false, ""]
      tie_word_embeddings: [boolean, true, ""]
    llama:
      <<: &llama
        num_classes: *decoder_classes
        vocab_size: *vocabulary
        hidden_size: [integer, 4096, ""]
        num_hidden_layers: [integer, 32, ""]
        num_attention_heads: [integer, 32, ""]
        num_key_value_heads: [integer, ~, "by default `num_attention_heads`"]
        hidden_act: [gelu | gelu_new | gelu_pytorch_tanh | relu | silu | swish, silu, ""]
        rms_norm_eps: [number, 1e-6, ""]
        attention_dropout: [number, 0, ""]
        rope_theta: [number, 10000, ""]
        rope_parameters: [<rope>, ~, ""]
        rope_scaling: [<rope>, ~, "its older name"]
        initializer_range: *deviation
        pad_token_id: [integer, ~, a row of the embedding that gets no gradient]
        tie_word_embeddings: [boolean, false, ""]
      intermediate_size: [integer, 11008, ""]
      max_position_embeddings: [integer, 2048, ""]
      head_dim: &head_size [integer, ~, "by default `hidden_size` / `num_attention_heads`"]
      attention_bias: [boolean, false, ""]
      mlp_bias: [boolean, false, ""]
    qwen2:
      <<: *llama
      intermediate_size: [integer, 22016, ""]
      max_position_embeddings: [integer, 32768, ""]
      head_dim: *head_size
    qwen3:
      <<: *llama
      intermediate_size: [integer, 22016, ""]
      max_position_embeddings: [integer, 32768, ""]
      head_dim: [integer, 128, ""]
      attention_bias: [boolean, false, ""]
    bert:
      <<: &encoder
        num_classes: &classes [integer | auto, required, 0 gives the pooled features]
        hidden_size: [integer, 768, ""]
        intermediate_size: [integer, 3072, ""]
        num_hidden_layers: [integer, 12, ""]
        num_attention_heads: [integer, 12, ""]
        hidden_act: &gelu [gelu | gelu_new | gelu_pytorch_tanh | relu | silu | swish, gelu, ""]
        layer_norm_eps: [number, 1e-12, ""]
        initializer_range: *deviation
      vocab_size: *vocabulary
      max_position_embeddings: [integer, 512, ""]
      type_vocab_size: [integer, 2, ""]
      hidden_dropout_prob: [number, 0.1, ""]
      attention_probs_dropout_prob: [number, 0.1, ""]
      classifier_dropout: [number, ~, "by default `hidden_dropout_prob`"]
      pad_token_id: &padding_row [integer, 0, a row of the embedding that gets no gradient]
    distilbert:
      num_classes: *classes
      vocab_size: *vocabulary
      max_position_embeddings: [integer, 512, ""]
      dim: [integer, 768, ""]
      hidden_dim: [integer, 3072, ""]
      n_layers: [integer, 6, ""]
      n_heads: [integer, 12, ""]
      activation: *gelu
      dropout: [number, 0.1, ""]
      attention_dropout: [number, 0.1, ""]
      seq_classif_dropout: [number, 0.2, ""]
      initializer_range: *deviation
      pad_token_id: *padding_row
    vit:
      <<: *encoder
      image_size: ["integer | [integer, integer]", 224, ""]
      patch_size: ["integer | [integer, integer]", 16, ""]
      num_channels: [integer, 3, ""]
      hidden_dropout_prob: [number, 0, ""]
      attention_probs_dropout_prob: [number, 0, ""]
      qkv_bias: [boolean, true, ""]
    resnet:
      num_classes: *classes
      num_channels: [integer, 3, "this is Transformers' ResNet; `resnet18` and the rest are torchvision's"]
      embedding_size: [integer, 64, ""]
      hidden_sizes: ["[integer]", [256, 512, 1024, 2048], ""]
      depths: ["[integer]", [3, 4, 6, 3], ""]
      layer_type: [bottleneck | basic, bottleneck, ""]
      hidden_act: [gelu | gelu_new | gelu_pytorch_tanh | relu | silu | swish, relu, ""]
      downsample_in_first_stage: [boolean, false, ""]
      downsample_in_bottleneck: [boolean, false, ""]
    conv1d:
      out_channels: [integer, required, "reads NxCxL"]
      kernel_size: [integer, required, ""]
      stride: [integer, 1, ""]
      padding: [integer | same | valid, 0, ""]
      dilation: [integer, 1, ""]
      groups: [integer, 1, ""]
      bias: [boolean, true, ""]
    conv2d:
      out_channels: [integer | auto, required, ""]
      kernel_size: &kernel ["integer | [integer, integer]", required, a pair is height and width]
      stride: ["integer | [integer, integer]", 1, ""]
      padding: ["integer | [integer, integer] | same | valid", 0, ""]
      dilation: ["integer | [integer, integer]", 1, ""]
      groups: [integer, 1, ""]
      bias: [boolean, true, ""]
    conv_transpose2d:
      out_channels: [integer, required, ""]
      kernel_size: *kernel
      stride: ["integer | [integer, integer]", 1, ""]
      padding: ["integer | [integer, integer]", 0, ""]
      output_padding: ["integer | [integer, integer]", 0, "smaller than `stride`"]
      dilation: ["integer | [integer, integer]", 1, ""]
      groups: [integer, 1, ""]
      bias: [boolean, true, ""]
    linear:
      out_features: [integer | auto, required, "of the last axis; images need a `flatten` first; `auto` is as many as the data has classes or targets"]
      bias: [boolean, true, ""]
    embedding:
      num_embeddings: [integer, required, "ids lie from 0 to below this"]
      embedding_dim: [integer, required, ""]
      padding_idx: [integer, ~, a row that starts as zeros and gets no gradient]
    parameter:
      shape: [integer..., required, "of one sample, and of the tensor `NAME.weight`"]
      init: [zeros | ones | normal, zeros, ""]
      std: [number, 1, "for `normal`"]
    batch_norm:
      eps: [number, 1e-5, ""]
      momentum: [number, 0.1, ""]
    layer_norm:
      eps: [number, 1e-5, "it normalises the last axis"]
      elementwise_affine: [boolean, true, ""]
      bias: [boolean, true, ""]
    rms_norm:
      eps: [number, ~, "by default fp32's epsilon; it normalises the last axis"]
      elementwise_affine: [boolean, true, ""]
    group_norm:
      num_groups: [integer, required, ""]
      eps: [number, 1e-5, ""]
      affine: [boolean, true, ""]
    softmax:
      dim: [integer, ~, "by default 1 for images, and otherwise the last axis"]
    gelu:
      approximate: [none | tanh, ~, "by default `none`"]
    elu:
      alpha: [number, 1, ""]
    leaky_relu:
      negative_slope: [number, 0.01, ""]
    max_pool2d avg_pool2d:
      kernel_size: *kernel
      stride: ["integer | [integer, integer]", ~, "by default `kernel_size`"]
      padding: ["integer | [integer, integer]", 0, ""]
    max_pool1d:
      kernel_size: [integer, required, ""]
      stride: [integer, ~, "by default `kernel_size`"]
      padding: [integer, 0, ""]
    adaptive_avg_pool2d:
      output_size: ["integer | [integer, integer]", required, ""]
    mean:
      dim: [integer..., required, "the batch is axis 0, and -1 is the last"]
      keepdim: [boolean, false, ""]
    reshape:
      shape: [integer..., required, "of one sample; one size may be -1"]
    permute:
      dims: [integer..., required, "the batch, 0, stays first"]
    concat:
      dim: [integer, ~, "by default 1, the channels"]
    dropout:
      p: [number, 0.5, ""]
    drop_path:
      p: [number, 0, "the chance that a whole sample becomes zeros, as in timm's stochastic depth"]
    scale:
      factor: [number | auto, required, "`auto` is the standard deviation of the target in data.train"]
      offset: [number | auto, ~, "is added afterwards; `auto` is the target's mean"]
    upsample:
      scale_factor: ["number | [number, number]", ~, "this or `size_of` is required"]
      size_of: [text, ~, "a layer, as in `inputs`"]
      mode: [nearest | bilinear, nearest, ""]
      align_corners: [boolean, false, "for `bilinear`"]
    resnet18 resnet34 resnet50 resnet101:
      num_classes: [integer | auto, 1000, 0 gives the pooled features]
      stem: &stem [imagenet | cifar, imagenet, "`cifar` is 3x3, with no pool"]
    deeplabv3plus:
      num_classes: [integer | auto, required, ""]
      backbone: [<backbone>, required, a ResNet]
      output_stride: [16 | 8, 16, ""]
      dropout: [number, 0.1, ""]

lora:
  title: LoRA
  keys:
    r: [integer, 8, the rank]
    lora_alpha: [number, 8, "the adapters are scaled by this over `r`"]
    lora_dropout: [number, 0, ""]
    use_rslora: [boolean, false, "scales by `lora_alpha` over the root of `r`"]
    target_modules: [text..., ~, "the ends of module names, `all-linear`, or one regular expression; by default PEFT's for the family"]
    modules_to_save: [text..., ~, "modules that are trained whole; a classifier's head always is"]

rope:
  title: Rotary embeddings
  keys:
    rope_type: [default | linear | llama3, default, ""]
    rope_theta: [number, ~, "by default the layer's"]
    factor: [number, ~, "for `linear` and `llama3`"]
    low_freq_factor: [number, ~, "this and the rest are for `llama3`"]
    high_freq_factor: [number, ~, ""]
    original_max_position_embeddings: [integer, ~, ""]

backbone:
  title: Backbones
  keys:
    stem: *stem
    weights: *weights
    num_classes: ["0", ~, a backbone has no classifier]
  types:
    resnet18 resnet34 resnet50 resnet101: {}

weights:
  title: Weights files
  keys:
    path: [path, required, "safetensors, or a state dict from `torch.save`"]
    prefix: [text, ~, is removed from the tensor names in the file]
    skip: [text..., ~, globs of tensors that keep their random initialisation]

loss:
  title: Losses
  default_type: cross_entropy
  keys:
    name: [text, ~, "adds `NAME.loss` and `NAME.<metric>` to the rows, and names an ONNX output"]
    output: [text, ~, "the layer whose output it is computed on; by default the model's output"]
    target: [text, ~, "a target of the data, `input`, a named input or a layer; by default the data's only target"]
    loss_weight: [number, ~, "its weight in the total loss; 1 if not given"]
  types:
    cross_entropy:
      label_smoothing: [number, 0, ""]
      class_weights: &class_weights ["[number] | balanced", ~, "one for each class; `balanced` is scikit-learn's"]
      ignore_index: &ignored [integer, -100, "but 255 on a `segmentation` source"]
    mse l1: {}
    bce_with_logits:
      pos_weight: [number... | balanced, ~, "the weight of positives, for all labels or for each; `balanced` is negatives over positives"]
    huber:
      delta: [number, 1, ""]
    focal:
      gamma: [number, 2, ""]
      alpha: [number, ~, "the weight of positives, or of all classes but 0, and -1 for none; by default 0.25 on a sigmoid, and none on a softmax"]
      task: &task [multiclass | binary, ~, "a softmax or a sigmoid; by default `binary` if the target has the output's shape"]
      class_weights: *class_weights
      ignore_index: *ignored
    dice:
      task: *task
      ignore_index: *ignored
    kl_div:
      temperature: [number, 1, "divides both sides' logits, and its square multiplies the loss"]
      log_target: [boolean, false, "the data's target holds logits, not probabilities; a layer's always does"]
    exported:
      path: [path, required, "a .pt2 file that maps an output and a target to one loss for each sample"]
      task: [multiclass | binary | regression | none, ~, "what the output means, for metrics and predictions; by default it [follows from the shapes](exported-models.md#your-own-loss)"]
      ignore_index: [integer, -100, "a label that multiclass metrics leave out; 255 on a `segmentation` source"]

data:
  title: Data
  keys:
    train: [<split>, required, ""]
    val: [<split>, ~, scored during the run]
    test: [<split>, ~, "scored once, at the end"]
    shuffle: [boolean, true, ""]
    sampler: [uniform | balanced, ~, "`balanced` draws every class equally often, with replacement"]
    drop_last: [boolean, false, "drops an epoch's short last update"]

split:
  title: Sources
  keys:
    holdout: [number, ~, "for val and test, in place of a `type`: this fraction of train"]
    folds: [integer, ~, "instead of `holdout`: cuts train into this many parts, for cross-validation"]
    fold: [integer, ~, "which of those parts this split is, from 0"]
    group: [text, ~, "a column of train; samples with the same value stay in one split"]
    split_seed: [integer, ~, "chooses the samples of a holdout or a fold; by default 0"]
    range: ["[integer, integer]", ~, "the first sample to use, and the one past the last"]
    transforms: ["[<transform>] | from_train", ~, "`from_train` gives val or test those of train, without the randomness"]
  types:
    image_folder:
      path: [path, required, "a folder for each class, searched to any depth"]
      <<: &images
        channels: [3 | 1, 3, 1 is grey]
        skip_unreadable: [boolean, false, leaves out damaged files]
    image_list:
      path: [path, required, "a table with the column `path`, and the targets; paths are relative to it"]
      target: [text... | map, ~, "the columns to predict, or a map from names to columns; by default `label`"]
      labels_as_names: &as_names [boolean, ~, "reads labels such as -1 and 1 as names of classes, not as their positions"]
      multi_label: [boolean, ~, "a cell holds any number of tags, joined by a vertical bar"]
      decimal: &decimal [point | comma, ~, the decimal mark if the numbers are ambiguous]
      <<: *images
    segmentation:
      images: [path, required, a folder]
      masks: [path, required, "a folder, paired by stem"]
      mask_suffix: [text, ~, "what follows the image's stem in a mask's name, such as `_mask`"]
      list: [path, ~, a file with a stem on each line]
      mask_values: [map, ~, "turns stored values into classes, as in `{255: 1}`; other values stay"]
      <<: *images
    csv:
      path: [path, required, ""]
      target: [text... | map, ~, "the columns to predict, or a map from names to columns"]
      labels_as_names: *as_names
      ignore: [text..., ~, columns to leave out of the inputs]
      id: [text, ~, "a column that is no input, and that `predict` writes out"]
      categorical: [auto | text..., ~, "columns to make one-hot; `auto` takes those of text"]
      dates: [text..., ~, "columns that become a year, month, day and weekday"]
      date_order: [day_first | month_first | year_first, ~, "how to read 03/04/2020, if no date tells"]
      missing: [error | mean | median, ~, "what fills a gap in a number or a date; by default train's setting, or `error`"]
      skip_unlabelled: [boolean, ~, leaves out the rows that lack a target]
      standardize: [boolean, false, "scales numbers and dates by train's mean and deviation, in every split"]
      decimal: *decimal
    idx:
      images: [path, required, "MNIST's format, plain or gzip"]
      labels: [path, ~, "needed unless every loss has an input or a layer as its target"]
      layout: &layout [nchw | nhwc, ~, "the axes of images; unset is `nchw`, with a check for arrays that look otherwise"]
    cifar:
      path: [path, required, "CIFAR-10, or CIFAR-100 with its fine labels; the binary or the Python edition"]
      split: [train | test, train, "but `test` for val and test"]
    npy:
      inputs: [path | map, required, "an .npy or .npz file, or `FILE.npz:ARRAY`; or a map from names to files"]
      targets: [path | map, ~, "the same; needed unless every loss has an input or a layer as its target"]
      layout: *layout
    text:
      path: [path, required, "a text file, a folder of them, JSON Lines, a JSON list or a CSV table"]
      max_length: &length [integer, ~, "tokens in a row; by default train's, or the model's limit up to 1024"]
      packing: [boolean, false, "puts several samples in a row; they never see each other"]
      text_column: [text, ~, "the field that holds the text; by default `text`"]
      target: [text, ~, "the field that holds the class; by default `label`"]
      labels_as_names: *as_names
    tokens:
      path: [path, required, "a .bin file of nanoGPT or llm.c, or a folder of them"]
      max_length: *length
      dtype: [uint16 | uint32, uint16, "of a file without llm.c's header"]
    synthetic:
      shape: ["[integer]", required, "of one sample, which is learnable noise, the same for every `seed`"]
      size: [integer, required, how many samples]
      classes: [integer, ~, "this or `target_shape` gives the samples a target"]
      target_shape: ["[integer]", ~, for regression]

transform:
  title: Transforms
  keys:
    inputs: [text..., ~, "the named inputs to transform; by default the only input, or else every image"]
  types:
    normalize:
      mean: [number..., required, "one value, or one for each channel"]
      std: [number..., required, ""]
    resize:
      size: [integer..., required, "the shorter side, or height and width"]
      max_size: [integer, ~, limits the longer side]
      <<: &filter
        interpolation: [bilinear | bicubic | nearest | nearest_exact, bilinear, ""]
        antialias: [boolean, true, ""]
    center_crop:
      size: &size [integer..., required, "a side, or height and width"]
      rounds_down: [boolean, ~, "rounds half a pixel of margin down, as Transformers does; by default to even, as torchvision does"]
    random_crop:
      size: *size
      padding: [integer..., 0, "1, 2 or 4 values: left, top, right, bottom"]
      pad_if_needed: [boolean, false, ""]
      fill: [number..., 0, ""]
      padding_mode: [constant | edge | reflect | symmetric, constant, ""]
    random_resized_crop:
      size: *size
      scale: ["[number, number]", [0.08, 1], the crop's fraction of the area]
      ratio: ["[number, number]", [0.75, 1.3333333333333333], ""]
      <<: *filter
    random_scale:
      scale: ["[number, number]", [0.5, 2], resizes by a uniform factor]
      <<: *filter
    random_horizontal_flip random_vertical_flip:
      p: [number, 0.5, ""]
    color_jitter:
      brightness: ["number | [number, number]", 0, "these clamp to [0, 1], so they go before `normalize`"]
      contrast: &jitter ["number | [number, number]", 0, ""]
      saturation: *jitter
      hue: *jitter
    random_erasing:
      p: [number, 0.5, ""]
      scale: ["[number, number]", [0.02, 0.33], ""]
      ratio: ["[number, number]", [0.3, 3.3], ""]
      value: [number... | random, 0, ""]
    cutout:
      size: ["integer | [integer, integer]", required, the hole's centre is anywhere in the image]
      p: [number, 1, ""]
      fill: [number, 0, ""]
    pad:
      padding: [integer..., required, "1, 2 or 4 values: left, top, right, bottom"]
      fill: [number..., 0, ""]
      padding_mode: [constant | edge | reflect | symmetric, constant, ""]
    random_rotation: &rotation
      degrees: ["number | [number, number]", required, "one number x means from -x to x"]
      interpolation: &warp_filter [nearest | bilinear, nearest, ""]
      fill: [number..., 0, ""]
    random_affine:
      <<: *rotation
      translate: ["[number, number]", ~, "the largest shifts, as fractions of the width and the height"]
      scale: ["[number, number]", ~, ""]
      shear: [number..., ~, "in degrees: 1 or 2 values along x, or 4 along x and y"]
    random_grayscale:
      p: [number, 0.1, ""]
    gaussian_blur:
      kernel_size: ["integer | [integer, integer]", required, "odd; a pair is width and height"]
      sigma: ["number | [number, number]", [0.1, 2], "with one number it is not random, and also applies in `predict`"]
    trivial_augment_wide: &augment
      num_magnitude_bins: [integer, 31, "this transform needs values from 0 to 1, so it goes before `normalize`"]
      interpolation: *warp_filter
      fill: [number..., ~, ""]
    rand_augment:
      num_ops: [integer, 2, ""]
      magnitude: [integer, 9, ""]
      <<: *augment

optimizer:
  title: Optimizers
  keys:
    lr: [number, 1e-3, ""]
    weight_decay: [number, 0, ""]
    maximize: [boolean, false, ""]
    layer_decay: [number, ~, "multiplies the lr by this once for each block above a tensor, as timm does"]
    param_groups: ["[<group>]", ~, for each setting the last matching group that sets it wins]
  types:
    sgd:
      momentum: [number, 0, ""]
      dampening: [number, 0, ""]
      nesterov: [boolean, false, ""]
    adam: &adam
      betas: ["[number, number]", [0.9, 0.999], ""]
      eps: [number, 1e-8, ""]
      amsgrad: [boolean, false, ""]
    adamw:
      weight_decay: [number, 0.01, ""]
      <<: *adam
    rmsprop:
      lr: [number, 1e-2, ""]
      alpha: [number, 0.99, ""]
      eps: [number, 1e-8, ""]
      momentum: [number, 0, ""]
      centered: [boolean, false, ""]
    muon:
      weight_decay: [number, 0.1, ""]
      momentum: [number, 0.95, "this and the next four are for the hidden matrices"]
      nesterov: [boolean, true, ""]
      ns_steps: [integer, 5, ""]
      ns_coefficients: ["[number]", [3.4445, -4.775, 2.0315], ""]
      adjust_lr_fn: [original | match_rms_adamw, original, ""]
      betas: ["[number, number]", [0.9, 0.999], "this and the next two are for AdamW, which steps all other tensors"]
      eps: [number, 1e-8, ""]
      amsgrad: [boolean, false, ""]

group:
  title: Param groups
  keys:
    name: [text, ~, "for metrics and overrides; by default its position"]
    match: [text..., ~, "globs over tensor names, in which `*` crosses dots; this or `kind` is required"]
    kind: [norm... | bias..., ~, picks only such tensors]
    lr: [number, ~, ""]
    lr_mult: [number, ~, "instead of `lr`: a multiple of the optimizer's"]
    frozen: [boolean, ~, ""]
    frozen_epochs: [integer, ~, "instead of `frozen`: frozen for this many epochs at the start"]
    weight_decay: [number, ~, "this and the rest are the optimizer's, where it has them"]
    maximize: [boolean, ~, ""]
    momentum: [number, ~, ""]
    dampening: [number, ~, ""]
    nesterov: [boolean, ~, ""]
    betas: ["[number, number]", ~, ""]
    eps: [number, ~, ""]
    amsgrad: [boolean, ~, ""]
    alpha: [number, ~, ""]
    centered: [boolean, ~, ""]
    muon: [boolean, ~, "under `muon`: whether Muon steps these matrices, and not AdamW"]

schedule:
  title: Schedules
  default_type: constant
  keys:
    warmup_steps: [integer, ~, updates of linear warm-up]
    warmup_epochs: [number, ~, instead of `warmup_steps`]
  types:
    constant: {}
    cosine linear:
      min_factor: &floor [number, 0, the factor at the end of the run]
    poly:
      power: [number, 1, ""]
      min_factor: *floor
    wsd:
      decay_fraction: [number, 0.1, "the part of the run, at its end, over which the factor falls"]
      decay_type: [cosine | linear | 1-sqrt, cosine, ""]
      min_factor: *floor
    multistep:
      milestone_steps: [integer..., ~, "this or `milestone_epochs` is required"]
      milestone_epochs: [number..., ~, ""]
      gamma: [number, 0.1, ""]
    piecewise:
      points: ["[[number, number]]", required, "each a fraction of the run, and a factor"]
    plateau:
      monitor: [text, ~, "by default `val.loss`; `train.loss` is the epoch's mean"]
      mode: *mode
      factor: [number, 0.1, ""]
      patience: [integer, 10, in epochs]
      threshold: [number, 1e-4, ""]
      threshold_mode: [rel | abs, rel, ""]
      cooldown: [integer, 0, ""]
      eps: [number, 1e-8, ""]
      min_lr: [number, ~, ""]
      min_factor: [number, ~, instead of `min_lr`]

sweep:
  title: Sweeps
  keys:
    parameters: [map, ~, "for each key that varies a list of values, or `uniform`, `log_uniform` or `int` with its two ends"]
    metric: [text, ~, "a trial scores its best value; by default that of `checkpoint.monitor`"]
    mode: *mode
    method: [grid | random | tpe, grid, ""]
    trials: [integer, ~, "required, except for a grid"]
    seed: [integer, ~, "seeds the search; by default the top-level `seed`"]
    random_trials: [integer, ~, "how many TPE draws at random first; by default a third, from 2 to 10"]
    pruner: [<pruner>, ~, stops poor trials early]

pruner:
  title: Pruners
  default_type: asha
  types:
    asha:
      grace_epochs: [integer, 1, "the first rung, counted from the end of the warm-up"]
      reduction_factor: [integer, 3, "at each rung the best 1/N of the trials continue, and train N times as long"]
