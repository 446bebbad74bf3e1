"""Whole training runs on pictures made from Fashion-MNIST. They print the figures that docs/performance.md gives."""

import gzip
import json
import math
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from conftest import TRAINER
from exported_check import export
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


def loader(folder, *augment, **options):
    steps = [transforms.Resize(SIDE), *augment, transforms.ToTensor(), transforms.Normalize(**NORMALIZE)]
    images = torchvision.datasets.ImageFolder(folder, transforms.Compose(steps))
    return torch.utils.data.DataLoader(images, 2 * BATCH, **options)


def fine_tune_in_pytorch(folder, model, optimizer, epochs):
    train = loader(folder / "train", transforms.RandomHorizontalFlip(), shuffle=True)
    decaying = epochs * len(train) - WARMUP

    def factor(step):
        return (step + 1) / WARMUP if step < WARMUP else (1 + math.cos(math.pi * (step - WARMUP) / decaying)) / 2

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    for _ in range(epochs):
        for images, labels in train:
            optimizer.zero_grad()
            for x, y in zip(images.split(BATCH), labels.split(BATCH), strict=True):
                (torch.nn.functional.cross_entropy(model(x), y, label_smoothing=0.1) / 2).backward()
            optimizer.step()
            schedule.step()
    return model


def accuracy_of(model, folder):
    with torch.no_grad():
        return torch.cat([model.eval()(x).argmax(1) == y for x, y in loader(folder / "test")]).double().mean().item()


def recipe(folder, images, epochs):
    """Writes the image folders, and returns the config that fine_tune_in_pytorch follows."""
    for split, prefix, count in (("train", "train", images), ("test", "t10k", 5000)):
        for index, (image, label) in enumerate(zip(*fashion(prefix, count), strict=True)):
            save(image, folder / split / str(label) / f"{index}.png")

    def source(split, *augment):
        steps = [{"type": "resize", "size": SIDE}, *augment, {"type": "normalize", **NORMALIZE}]
        return {"type": "image_folder", "path": split, "transforms": steps}

    return {
        "data": {"train": source("train", {"type": "random_horizontal_flip"}), "test": source("test")},
        "loss": {"label_smoothing": 0.1},
        "schedule": {"type": "cosine", "warmup_steps": WARMUP},
        "train": {"epochs": epochs, "batch_size": BATCH, "global_batch_size": 2 * BATCH},
    }


def test_fine_tuning_beats_scratch_and_keeps_up_with_pytorch(project, pretrained):
    weights = pretrained("resnet18")
    backbone = {"name": "backbone", "match": ["conv1.*", "bn1.*", "layer*"], "lr_mult": 0.1}
    config = recipe(project.folder, 1000, EPOCHS) | {
        "model": {"type": "resnet18", "num_classes": 10, "weights": {"path": weights, "skip": ["fc.*"]}},
        "optimizer": {"type": "adamw", "lr": LR, "param_groups": [backbone]},
        "checkpoint": {"every_epochs": 0},
    }
    ours, from_scratch = (
        project.train(config, "--ranks", 2, *overrides)["test"]["accuracy"]
        for overrides in ([], ["model.weights=null"])
    )
    torch.manual_seed(0)
    model = torchvision.models.resnet18()
    model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Linear(512, 10)
    body = [value for name, value in model.named_parameters() if not name.startswith("fc.")]
    optimizer = torch.optim.AdamW([{"params": body, "lr": LR / 10}, {"params": model.fc.parameters()}], LR)
    theirs = accuracy_of(fine_tune_in_pytorch(project.folder, model, optimizer, EPOCHS), project.folder)
    print(f"fine-tuned {ours:.4f}, in PyTorch {theirs:.4f}; from scratch {from_scratch:.4f}")
    assert ours > from_scratch + 0.02
    assert abs(ours - theirs) <= 0.015


def test_an_exported_mobilenet_keeps_up_with_pytorch_through_a_kill(project):
    epochs, lr = 4, 1e-3
    torch.manual_seed(0)
    model = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True, num_classes=10)
    export(model.train(), [torch.randn(2, 3, SIDE, SIDE)], project.folder / "net.pt2")
    config = recipe(project.folder, 6000, epochs) | {
        "output_dir": "run",
        "model": {"type": "exported", "path": "net.pt2"},
        "optimizer": {"type": "adamw", "lr": lr},
    }
    (project.folder / "config.yaml").write_text(json.dumps(config))
    with subprocess.Popen([TRAINER, "--config", "config.yaml"], cwd=project.folder, stdin=subprocess.DEVNULL) as run:
        while run.poll() is None and not (project.folder / "run" / "checkpoints" / "last.safetensors").exists():
            time.sleep(0.1)
        run.kill()
    assert run.returncode == -9
    (project.folder / "net.pt2").unlink()
    resumed = project.run("--config", "config.yaml", "--resume", "auto", "--ranks", 2)
    ours = json.loads(resumed.stdout)["test"]["accuracy"]
    project.run("export", "run", "--output", "tuned.safetensors")

    optimizer = torch.optim.AdamW(model.parameters(), lr)
    theirs = accuracy_of(fine_tune_in_pytorch(project.folder, model, optimizer, epochs), project.folder)
    model.load_state_dict(load_file(project.folder / "tuned.safetensors"), strict=True)
    loaded = accuracy_of(model, project.folder)
    print(f"fine-tuned {ours:.4f}, loaded back {loaded:.4f}, in PyTorch {theirs:.4f}")
    assert abs(ours - loaded) <= 0.001
    assert abs(ours - theirs) <= 0.01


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
