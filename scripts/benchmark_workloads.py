"""What both sides of the benchmark train."""

from dataclasses import dataclass

CLASSES = 10
WARMUP_STEPS = 5
SGD = {"lr": 0.01, "momentum": 0.9, "weight_decay": 0.0005}


@dataclass(frozen=True)
class Workload:
    shape: tuple[int, int, int]
    batch: int
    steps: int
    model: dict[str, object]
    """The trainer's description; benchmark_pytorch.py builds the same network."""
    on_gpu: bool = False
    """In bf16 on one GPU; otherwise in fp32 on the CPU."""


def conv_block(channels: int) -> list[dict[str, object]]:
    return [
        {"type": "conv2d", "out_channels": channels, "kernel_size": 3, "padding": 1, "bias": False},
        {"type": "batch_norm"},
        {"type": "relu"},
        {"type": "max_pool2d", "kernel_size": 2},
    ]


QUICKSTART_LAYERS = [
    *conv_block(32),
    *conv_block(64),
    {"type": "flatten"},
    {"type": "linear", "out_features": 128, "bias": False},
    {"type": "batch_norm"},
    {"type": "relu"},
    {"type": "linear", "out_features": CLASSES},
]

WORKLOADS = {
    "quickstart": Workload((1, 28, 28), 128, 60, {"layers": QUICKSTART_LAYERS}),
    "resnet18": Workload((3, 32, 32), 128, 15, {"type": "resnet18", "num_classes": CLASSES}),
    "resnet18-gpu": Workload((3, 224, 224), 256, 60, {"type": "resnet18", "num_classes": CLASSES}, on_gpu=True),
    "resnet50-gpu": Workload((3, 224, 224), 256, 30, {"type": "resnet50", "num_classes": CLASSES}, on_gpu=True),
}
