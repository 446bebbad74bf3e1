"""What both sides of the benchmark train."""

from dataclasses import dataclass, field
from typing import Any

CLASSES = 10
SGD = {"type": "sgd", "lr": 0.01, "momentum": 0.9, "weight_decay": 0.0005}
ADAMW = {"type": "adamw", "lr": 0.0001, "weight_decay": 0.01}
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
# Every model here knows this many token ids.
TOKEN_IDS = 257

FSDP_MODES = ("fsdp2-plain", "fsdp2", "fsdp2-kept")
MODES_OF_TWO_RANKS = ("ddp", *FSDP_MODES)

PROMPT = "Once upon a time"
GENERATED_TOKENS = 128

# The loading benchmark takes JPEG files through ImageNet's training transforms.
LOADED_BATCH = 32
LOADED_FILES = 512
LOADED_EPOCHS = 4
NORMALIZE = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}

Layers = list[dict[str, Any]]


@dataclass(frozen=True)
class Workload:
    shape: tuple[int, ...]
    """Of an image, or the length of a text."""
    batch: int
    steps: int
    model: dict[str, Any]
    """The trainer's description, from which benchmark_pytorch.py builds the same network. For an exported
    model, `timm` names it, and benchmark.py replaces that with the archive."""
    target: float | None = None
    """How many times as fast as PyTorch we mean to be."""
    on_gpu: bool = False
    """On one GPU, where the precision is bf16."""
    optimizer: dict[str, Any] = field(default_factory=SGD.copy)

    @property
    def is_text(self) -> bool:
        return len(self.shape) == 1

    @property
    def has_both_forms(self) -> bool:
        """Whether it is built in, and can be exported too."""
        return not self.is_text and "timm" not in self.model

    @property
    def warmup_steps(self) -> int:
        return max(2, self.steps // 5)


POOL: Layers = [{"type": "max_pool2d", "kernel_size": 2}]
MEAN: Layers = [{"type": "global_avg_pool"}]


def conv(channels: int, size: int = 3, padding: int = 1, stride: int = 1, groups: int = 1) -> Layers:
    window = {"kernel_size": size, "padding": padding, "stride": stride, "groups": groups}
    return [
        {"type": "conv2d", "out_channels": channels, "bias": False, **window},
        {"type": "batch_norm"},
        {"type": "relu"},
    ]


def separable(inputs: int, outputs: int, stride: int = 1) -> Layers:
    return conv(inputs, stride=stride, groups=inputs) + conv(outputs, size=1, padding=0)


def classifier(features: Layers, *hidden: int) -> dict[str, Any]:
    layers = [*features, {"type": "flatten"}]
    for width in hidden:
        layers += [{"type": "linear", "out_features": width}, {"type": "relu"}]
    return {"layers": [*layers, {"type": "linear", "out_features": CLASSES}]}


def resnet(name: str, stem: str = "imagenet") -> dict[str, Any]:
    return {"type": name, "num_classes": CLASSES, "stem": stem}


def gpt2(**sizes: int) -> dict[str, Any]:
    return {"type": "gpt2", "resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0, **sizes}


def from_timm(name: str, batch: int, target: float) -> Workload:
    return Workload((3, 224, 224), batch, 5, {"type": "exported", "timm": name}, target, optimizer=ADAMW)


SMALL_GPT = gpt2(n_layer=4, n_head=4, n_embd=128, n_positions=64, vocab_size=TOKEN_IDS)
LORA = {"r": 8, "lora_alpha": 16, "target_modules": ["q_proj", "v_proj"]}
SMOLLM2_LORA = {"type": "pretrained", "path": f"hf://{SMOLLM2}", "lora": LORA}
ODD_DECODER = {
    "type": "llama",
    "vocab_size": 3001,
    "hidden_size": 330,
    "intermediate_size": 875,
    "num_hidden_layers": 3,
    "num_attention_heads": 5,
    "num_key_value_heads": 5,
    "max_position_embeddings": 1000,
}
VIT = {"type": "vit", "num_classes": CLASSES}
LENET = conv(6, 5, 0) + POOL + conv(16, 5, 0) + POOL
THREE_BLOCKS = conv(32) + POOL + conv(64) + POOL + conv(128) + MEAN
ODD_CHANNELS = conv(19) + conv(37) + POOL + conv(53, 5, 2) + conv(75, stride=2) + conv(101, 1, 0) + MEAN
OBLONG = conv(24, 5, 2, 2) + conv(48) + POOL + conv(96) + conv(96) + POOL + conv(160) + MEAN
SEPARABLE = conv(32, stride=2) + separable(32, 64) + separable(64, 128, 2) + separable(128, 128)
SEPARABLE += separable(128, 256, 2) + separable(256, 256) + MEAN

WORKLOADS = {
    "mlp": Workload((1, 28, 28), 128, 500, classifier([], 512, 256), target=1.5),
    "lenet": Workload((3, 32, 32), 64, 300, classifier(LENET, 120, 84), target=4),
    "three-blocks": Workload((1, 28, 28), 128, 30, classifier(THREE_BLOCKS), target=2.5),
    "resnet18": Workload((3, 32, 32), 128, 9, resnet("resnet18"), target=4),
    "resnet18-cifar": Workload((3, 32, 32), 64, 3, resnet("resnet18", "cifar"), target=2.4),
    "resnet50": Workload((3, 224, 224), 16, 3, resnet("resnet50"), target=1.7),
    "odd-channels": Workload((5, 30, 30), 50, 15, classifier(ODD_CHANNELS), target=2),
    "oblong": Workload((3, 46, 150), 32, 15, classifier(OBLONG), target=2),
    "depthwise": Workload((3, 64, 64), 32, 20, classifier(SEPARABLE), target=2),
    "small-gpt": Workload((64,), 12, 40, SMALL_GPT, target=2, optimizer=ADAMW),
    "gpt2": Workload((128,), 4, 3, gpt2(), target=1.15, optimizer=ADAMW),
    "smollm2-lora": Workload((256,), 2, 3, SMOLLM2_LORA, target=1.2, optimizer=ADAMW),
    "odd-decoder": Workload((1000,), 2, 5, ODD_DECODER, target=1.3, optimizer=ADAMW),
    "vit-tiny": from_timm("vit_tiny_patch16_224", 16, target=1.2),
    "mobilenet": from_timm("mobilenetv3_small_100", 32, target=2.5),
    "convnext": from_timm("convnext_atto", 16, target=1.7),
    "resnet18-gpu": Workload((3, 224, 224), 256, 60, resnet("resnet18"), on_gpu=True),
    "resnet50-gpu": Workload((3, 224, 224), 256, 30, resnet("resnet50"), on_gpu=True),
    "depthwise-gpu": Workload((3, 224, 224), 256, 30, classifier(SEPARABLE), on_gpu=True),
    "resnet18-32-gpu": Workload((3, 32, 32), 256, 200, resnet("resnet18"), on_gpu=True),
    "gpt2-gpu": Workload((512,), 16, 15, gpt2(), on_gpu=True, optimizer=ADAMW),
    "vit-gpu": Workload((3, 224, 224), 64, 15, VIT, on_gpu=True, optimizer=ADAMW),
}
