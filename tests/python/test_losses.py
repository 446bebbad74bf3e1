"""Losses against PyTorch and torchvision: three updates, on two ranks with unequal micro-batches."""

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file
from sklearn.utils.class_weight import compute_class_weight
from torch.nn import functional as F
from torchvision.ops import sigmoid_focal_loss

SAMPLES, CLASSES = 14, 3


def softmax_focal(output, labels, gamma=2, weights=None):
    losses = F.cross_entropy(output, labels, reduction="none")
    counts = (labels >= 0) * (1 if weights is None else weights[labels.clamp(min=0)])
    return (counts * (1 - (-losses).exp()) ** gamma * losses).sum() / counts.sum()


def dice(probabilities, targets):
    overlap, total = (probabilities * targets).sum((2, 3)), (probabilities + targets).sum((2, 3))
    return (1 - (2 * overlap + 1) / (total + 1)).mean()


def softmax_dice(output, labels):
    counts = (labels >= 0)[:, None]
    return dice(output.softmax(1) * counts, F.one_hot(labels.clamp(min=0), CLASSES).movedim(-1, 1) * counts)


def kl_div(output, logits, temperature):
    own, target = (F.log_softmax(x / temperature, 1) for x in (output, logits))
    return F.kl_div(own, target, reduction="batchmean", log_target=True) * temperature**2


def balanced(labels):
    return torch.tensor(compute_class_weight("balanced", classes=np.arange(CLASSES), y=labels[labels >= 0].numpy()))


def doubles(*values):
    return torch.tensor(values, dtype=torch.float64)


CASES = {
    "huber": ("values", {"type": "huber", "delta": 0.7}, lambda x, y: F.huber_loss(x, y, delta=0.7)),
    "balanced classes": ("labels", {"class_weights": "balanced"}, lambda x, y: F.cross_entropy(x, y, balanced(y))),
    "balanced pixels": ("masks", {"class_weights": "balanced"}, lambda x, y: F.cross_entropy(x, y, balanced(y))),
    "probabilities": (
        "probabilities",
        {"label_smoothing": 0.1, "class_weights": [1, 2, 3]},
        lambda x, y: F.cross_entropy(x, y, doubles(1, 2, 3), label_smoothing=0.1),
    ),
    "pos_weight": (
        "tags",
        {"type": "bce_with_logits", "pos_weight": [0.5, 2, 7]},
        lambda x, y: F.binary_cross_entropy_with_logits(x, y, pos_weight=doubles(0.5, 2, 7)),
    ),
    "balanced positives": (
        "tags",
        {"type": "bce_with_logits", "pos_weight": "balanced"},
        lambda x, y: F.binary_cross_entropy_with_logits(x, y, pos_weight=(1 - y).sum(0) / y.sum(0)),
    ),
    "sigmoid focal": ("tags", {"type": "focal"}, lambda x, y: sigmoid_focal_loss(x, y, reduction="mean")),
    "sigmoid focal on pixels": (
        "binary masks",
        {"type": "focal", "alpha": -1, "gamma": 0.5},
        lambda x, y: sigmoid_focal_loss(x, y, -1, 0.5, "mean"),
    ),
    "softmax focal": ("labels", {"type": "focal"}, softmax_focal),
    "weighted focal on pixels": (
        "masks",
        {"type": "focal", "gamma": 1.5, "class_weights": [1, 2, 3]},
        lambda x, y: softmax_focal(x, y, 1.5, doubles(1, 2, 3)),
    ),
    "softmax dice": ("masks", {"type": "dice"}, softmax_dice),
    "sigmoid dice": ("binary masks", {"type": "dice"}, lambda x, y: dice(x.sigmoid(), y)),
    "kl_div": ("probabilities", {"type": "kl_div"}, lambda x, y: F.kl_div(x.log_softmax(1), y, reduction="batchmean")),
    "kl_div of logits": (
        "values",
        {"type": "kl_div", "log_target": True, "temperature": 3},
        lambda x, y: kl_div(x, y, 3),
    ),
}


def make_targets(kind, pixels):
    if kind in ("labels", "masks"):
        labels = torch.randint(CLASSES, (SAMPLES, *pixels))
        labels.view(-1)[:5] = torch.tensor([0, 1, 2, 0, -100])
        return labels
    values = torch.randn(SAMPLES, CLASSES, *pixels)
    if kind == "probabilities":
        return torch.cat([torch.eye(CLASSES), values[CLASSES:].softmax(1)])
    return values if kind == "values" else (values > 0.3).float()


def check_loss(project, name, *arguments):
    kind, keys, formula = CASES[name]
    torch.manual_seed(0)
    pixels = (5, 6) if "masks" in kind else ()
    model = torch.nn.Conv2d(4, CLASSES, 1) if pixels else torch.nn.Linear(4, CLASSES)
    inputs, targets = 3 * torch.randn(SAMPLES, 4, *pixels), make_targets(kind, pixels)
    save_file(model.state_dict(), project.folder / "start.safetensors")
    np.savez(project.folder / "data.npz", x=inputs, y=targets)
    layer = {"type": "conv2d", "kernel_size": 1, "out_channels": "auto"} if pixels else {"type": "linear"}
    source = {"type": "npy", "inputs": "data.npz", "targets": "data.npz"}
    config = {
        "model": layer | {"weights": "start.safetensors"} | ({} if pixels else {"out_features": "auto"}),
        "data": {"train": source, "val": source | {"inputs": "data.npz:x", "targets": "data.npz:y"}},
        "loss": keys,
        "optimizer": {"type": "sgd", "lr": 0.2},
        "train": {"epochs": 3, "batch_size": 3, "global_batch_size": 15},
    }
    summary = project.train(config, *arguments)

    model, inputs = model.double(), inputs.double()
    targets = targets.double() if targets.is_floating_point() else targets
    optimizer = torch.optim.SGD(model.parameters(), 0.2)
    for _ in range(3):
        optimizer.zero_grad()
        (loss := formula(model(inputs), targets)).backward()
        optimizer.step()
    assert summary["train"]["loss"] == pytest.approx(loss.item(), rel=1e-5)
    assert summary["val"]["loss"] == pytest.approx(formula(model(inputs), targets).item(), rel=1e-5)
    ours = load_file(project.folder / "run/checkpoints/last.safetensors")
    for key, tensor in model.state_dict().items():
        torch.testing.assert_close(ours[f"model.{key}"].double(), tensor, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_updates_are_pytorchs(project, name):
    check_loss(project, name, "--ranks", 2)


@pytest.mark.parametrize("name", ["huber", "pos_weight", "weighted focal on pixels", "softmax dice", "kl_div"])
def test_updates_are_pytorchs_on_the_emulated_gpu(emulated_gpu, name):
    check_loss(emulated_gpu, name, "device=cuda")


def test_a_layer_is_a_teacher_that_gets_no_gradient(project):
    torch.manual_seed(0)
    inputs = torch.randn(SAMPLES, 4)
    models = torch.nn.ModuleDict({name: torch.nn.Linear(4, CLASSES) for name in ("teacher", "student")})
    save_file(models.state_dict(), project.folder / "start.safetensors")
    np.save(project.folder / "x.npy", inputs)
    layers = [{"type": "linear", "name": name, "out_features": CLASSES, "inputs": "input"} for name in models]
    config = {
        "model": {"layers": layers, "weights": "start.safetensors"},
        "data": {"train": {"type": "npy", "inputs": "x.npy"}},
        "loss": {"type": "kl_div", "target": "teacher", "temperature": 2},
        "optimizer": {"type": "sgd", "lr": 1},
        "train": {"steps": 1, "batch_size": SAMPLES},
    }
    project.train(config)
    kl_div(models.student(inputs), models.teacher(inputs).detach(), 2).backward()
    ours = load_file(project.folder / "run/checkpoints/last.safetensors")
    torch.testing.assert_close(ours["model.student.weight"], models.student.weight - models.student.weight.grad)
    assert torch.equal(ours["model.teacher.weight"], models.teacher.weight)


def test_the_resolved_config_records_what_came_from_the_data(project):
    check_loss(project, "balanced classes")
    resolved = yaml.safe_load((project.folder / "run/config.yaml").read_text())
    assert resolved["model"]["out_features"] == CLASSES
    labels = torch.tensor(np.load(project.folder / "data.npz")["y"])
    assert resolved["loss"]["class_weights"] == pytest.approx(balanced(labels).tolist())
