"""Every loss, transform, optimizer and sampler resumes to the same bits, on another number of ranks."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

AUGMENTATIONS = [
    {"type": "pad", "padding": 1},
    {"type": "random_crop", "size": 8},
    {"type": "random_affine", "degrees": 20, "translate": [0.1, 0.1], "shear": 5},
    {"type": "random_rotation", "degrees": 30, "interpolation": "bilinear"},
    {"type": "random_grayscale", "p": 0.5},
    {"type": "gaussian_blur", "kernel_size": 3},
    {"type": "rand_augment"},
    {"type": "trivial_augment_wide"},
]
STEM = [{"type": "conv2d", "out_channels": 4, "kernel_size": 3, "padding": 1}, {"type": "batch_norm"}, {"type": "relu"}]
DENSE = [*STEM, {"type": "flatten"}, {"type": "linear", "out_features": "auto"}]
JOBS = {
    "labels": (DENSE, [{"type": "focal", "class_weights": "balanced"}], {"sampler": "balanced"}),
    "masks": ([*STEM, {"type": "conv2d", "out_channels": "auto", "kernel_size": 1}], [{}, {"type": "dice"}], {}),
    "probabilities": (DENSE, [{"type": "kl_div", "temperature": 2}], {}),
    "tags": (DENSE, [{"type": "bce_with_logits", "pos_weight": "balanced"}, {"type": "focal"}], {}),
    "values": ([*DENSE, {"type": "scale", "factor": "auto", "offset": "auto"}], [{"type": "huber"}], {}),
}


@pytest.mark.parametrize("targets", JOBS)
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(project, targets):
    random = np.random.default_rng(0)
    np.savez(
        project.folder / "data.npz",
        x=random.integers(256, size=(30, 3, 8, 8), dtype=np.uint8),
        labels=np.arange(30) // 13,
        masks=random.integers(3, size=(30, 8, 8)),
        probabilities=random.dirichlet(np.ones(3), 30),
        tags=random.random((30, 3)) < 0.3,
        values=random.normal(50, 9, (30, 2)),
    )
    layers, losses, sampling = JOBS[targets]
    train = {"type": "npy", "inputs": "data.npz", "targets": f"data.npz:{targets}", "transforms": AUGMENTATIONS}
    config = {
        "model": {"layers": layers},
        "data": {"train": train, "val": {"folds": 5, "fold": 1}, **sampling},
        "loss": losses,
        "optimizer": {"type": "rmsprop", "lr": 1e-3, "momentum": 0.5, "centered": True, "layer_decay": 0.7},
        "train": {"steps": 7, "batch_size": 2, "global_batch_size": 10, "reproducible": True},
        "log": {"every_steps": 3},
        "threads": 1,
    }
    config["train"] |= {"ema_decay": 0.9, "ema_warmup": True}
    unbroken = project.train(config)
    tensors = {key: x.clone() for key, x in load_file(project.folder / "run/checkpoints/last.safetensors").items()}
    project.train(config, "train.steps=4", "--ranks", 2)
    resumed = json.loads(project.run("--resume", "run", "train.steps=7", "--ranks", 3).stdout)
    assert resumed["val"] == unbroken["val"]
    for key, tensor in load_file(project.folder / "run/checkpoints/last.safetensors").items():
        assert torch.equal(tensor, tensors[key]), key
