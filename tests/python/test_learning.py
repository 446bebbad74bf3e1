"""Whole training runs on pictures made from Fashion-MNIST. They print the figures that docs/performance.md gives."""

import gzip
import math
import os
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file
from torchvision import transforms

pytestmark = pytest.mark.slow

NORMALIZE = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
SIDE, EPOCHS, BATCH, LR, WARMUP = 96, 6, 25, 3e-2, 10


def fashion(prefix, count):
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))

    def read(name, header):
        return np.frombuffer(gzip.decompress((folder / f"{prefix}-{name}-ubyte.gz").read_bytes()), np.uint8)[header:]

    return read("images-idx3", 16).reshape(-1, 28, 28)[:count], read("labels-idx1", 8)[:count]


def save(pixels, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(file)


def fine_tune_in_pytorch(folder, weights):
    torch.manual_seed(0)
    model = torchvision.models.resnet18()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Linear(512, 10)
    backbone = [value for name, value in model.named_parameters() if not name.startswith("fc.")]
    optimizer = torch.optim.AdamW([{"params": backbone, "lr": LR / 10}, {"params": model.fc.parameters()}], LR)

    def loader(split, *augment, **options):
        steps = [transforms.Resize(SIDE), *augment, transforms.ToTensor(), transforms.Normalize(**NORMALIZE)]
        images = torchvision.datasets.ImageFolder(folder / split, transforms.Compose(steps))
        return torch.utils.data.DataLoader(images, 2 * BATCH, **options)

    train = loader("train", transforms.RandomHorizontalFlip(), shuffle=True)
    decaying = EPOCHS * len(train) - WARMUP

    def factor(step):
        return (step + 1) / WARMUP if step < WARMUP else (1 + math.cos(math.pi * (step - WARMUP) / decaying)) / 2

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    for _ in range(EPOCHS):
        for images, labels in train:
            optimizer.zero_grad()
            for x, y in zip(images.split(BATCH), labels.split(BATCH), strict=True):
                (torch.nn.functional.cross_entropy(model(x), y, label_smoothing=0.1) / 2).backward()
            optimizer.step()
            schedule.step()
    model.eval()
    with torch.no_grad():
        return torch.cat([model(x).argmax(1) == y for x, y in loader("test")]).double().mean().item()


def test_fine_tuning_beats_scratch_and_keeps_up_with_pytorch(project, pretrained):
    for split, prefix, count in (("train", "train", 1000), ("test", "t10k", 5000)):
        for index, (image, label) in enumerate(zip(*fashion(prefix, count), strict=True)):
            save(image, project.folder / split / str(label) / f"{index}.png")

    def source(split, *augment):
        steps = [{"type": "resize", "size": SIDE}, *augment, {"type": "normalize", **NORMALIZE}]
        return {"type": "image_folder", "path": split, "transforms": steps}

    weights = pretrained("resnet18")
    backbone = {"name": "backbone", "match": ["conv1.*", "bn1.*", "layer*"], "lr_mult": 0.1}
    config = {
        "model": {"type": "resnet18", "num_classes": 10, "weights": {"path": weights, "skip": ["fc.*"]}},
        "data": {"train": source("train", {"type": "random_horizontal_flip"}), "test": source("test")},
        "optimizer": {"type": "adamw", "lr": LR, "param_groups": [backbone]},
        "loss": {"label_smoothing": 0.1},
        "schedule": {"type": "cosine", "warmup_steps": WARMUP},
        "train": {"epochs": EPOCHS, "batch_size": BATCH, "global_batch_size": 2 * BATCH},
        "checkpoint": {"every_epochs": 0},
    }
    ours, from_scratch = (
        project.train(config, "--ranks", 2, *overrides)["test"]["accuracy"]
        for overrides in ([], ["model.weights=null"])
    )
    theirs = fine_tune_in_pytorch(project.folder, weights)
    print(f"fine-tuned {ours:.4f}, in PyTorch {theirs:.4f}; from scratch {from_scratch:.4f}")
    assert ours > from_scratch + 0.02
    assert abs(ours - theirs) <= 0.015


def test_deeplab_learns_to_segment_items_on_backgrounds(project, pretrained, photographs):
    random = np.random.default_rng(0)
    backgrounds = [np.array(Image.open(file).convert("RGB")) for file in photographs]
    for split, prefix, count in (("train", "train", 2000), ("val", "t10k", 200)):
        for index, (item, label) in enumerate(zip(*fashion(prefix, count), strict=True)):
            height, width = random.integers(64, 80, 2)
            top, left = random.integers(0, 220, 2)
            image = backgrounds[index % 4][top : top + height, left : left + width].copy()
            mask = np.zeros((height, width), np.uint8)
            large = np.array(Image.fromarray(item).resize((56, 56), Image.Resampling.BILINEAR))
            y, x = np.nonzero(large > 30)
            place = y + random.integers(height - 56), x + random.integers(width - 56)
            image[place], mask[place] = large[y, x, None], label + 1
            save(image, project.folder / split / "images" / f"{index}.jpg")
            save(mask, project.folder / split / "masks" / f"{index}.png")

    def source(split, *augment):
        steps = [*augment, {"type": "normalize", **NORMALIZE}]
        return {"type": "segmentation", "images": f"{split}/images", "masks": f"{split}/masks", "transforms": steps}

    backbone = {"type": "resnet18", "weights": {"path": pretrained("resnet18"), "skip": ["fc.*"]}}
    config = {
        "model": {"type": "deeplabv3plus", "num_classes": 11, "backbone": backbone},
        "data": {"train": source("train", {"type": "random_crop", "size": 64}), "val": source("val")},
        "optimizer": {"type": "adamw", "lr": 1e-3},
        "schedule": {"type": "poly", "power": 0.9},
        "train": {"epochs": 2, "batch_size": 10, "global_batch_size": 20},
        "eval": {"every_epochs": 0},
    }
    val = project.train(config, "--ranks", 2)["val"]
    print(f"segmentation: {val}")
    # Calling everything background scores about 0.06.
    assert val["miou"] > 0.5
