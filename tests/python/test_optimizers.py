"""RMSprop, layer decay and the moving average's warm-up, against PyTorch and timm."""

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from timm.optim import param_groups_layer_decay
from timm.utils import ModelEmaV3


class Regression:
    def __init__(self, project, optimizer, *arguments):
        torch.manual_seed(0)
        self.model = torch.nn.Linear(5, 2)
        self.inputs, self.targets = torch.randn(8, 5), torch.randn(8, 2)
        save_file(self.model.state_dict(), project.folder / "start.safetensors")
        np.savez(project.folder / "data.npz", x=self.inputs, y=self.targets)
        config = {
            "model": {"type": "linear", "out_features": 2, "weights": "start.safetensors"},
            "data": {"train": {"type": "npy", "inputs": "data.npz", "targets": "data.npz"}},
            "loss": {"type": "mse"},
            "optimizer": optimizer,
            "train": {"steps": 6, "batch_size": 8},
        }
        project.train(config, *arguments)
        self.ours = load_file(project.folder / "run/checkpoints/last.safetensors")

    def steps(self, optimizer):
        for step in range(1, 7):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(self.model(self.inputs), self.targets).backward()
            optimizer.step()
            yield step


@pytest.mark.parametrize(
    "options",
    [{}, {"momentum": 0.9, "weight_decay": 0.1}, {"centered": True, "alpha": 0.9}, {"centered": True, "momentum": 0.5}],
    ids=str,
)
def test_rmsprop_is_pytorchs(project, options):
    job = Regression(project, {"type": "rmsprop", **options})
    optimizer = torch.optim.RMSprop(job.model.parameters(), **options)
    list(job.steps(optimizer))
    torch.testing.assert_close(job.ours["model.weight"], job.model.weight)
    for slot, tensor in optimizer.state[job.model.weight].items():
        torch.testing.assert_close(job.ours[f"optimizer.weight.{slot}"].reshape(tensor.shape).float(), tensor)


def test_the_warmed_up_average_is_timms(project):
    job = Regression(project, {"type": "sgd", "lr": 0.3}, "train.ema_decay=0.65", "train.ema_warmup=true")
    average = ModelEmaV3(job.model, decay=0.65, use_warmup=True)
    for step in job.steps(torch.optim.SGD(job.model.parameters(), 0.3)):
        average.update(job.model, step=step)
    torch.testing.assert_close(job.ours["ema.weight"], average.module.weight)
    assert "initial weights" not in project.log()


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("resnet10t", {}),
        ("vit_tiny_patch16_224", {"img_size": 32, "depth": 3}),
        ("convnext_atto", {"depths": (1, 2, 2, 1)}),
    ],
)
def test_layer_decay_is_timms(project, name, keys):
    """Without a gradient, weight decay shrinks each tensor by its own lr."""
    model = timm.create_model(name, num_classes=2, **keys)
    for tensor in model.parameters():
        torch.nn.init.ones_(tensor)
    program = torch.export.export(model, (torch.randn(2, 3, 32, 32),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    torch.export.save(program, project.folder / "net.pt2")
    optimizer = {"type": "sgd", "lr": 0.5, "weight_decay": 1, "layer_decay": 0.8}
    layers = [{"type": "exported", "path": "net.pt2", "name": "net"}, {"type": "scale", "factor": 0}]
    project.start({"layers": layers}, [3, 32, 32], optimizer=optimizer)
    ours = load_file(project.folder / "run/checkpoints/last.safetensors")
    groups = param_groups_layer_decay(model, layer_decay=0.8)
    scales = {id(tensor): group["lr_scale"] for group in groups for tensor in group["params"]}
    theirs = {key: scales[id(tensor)] for key, tensor in model.named_parameters()}
    assert {key: 2 * (1 - ours[f"model.net.{key}"].mean().item()) for key in theirs} == pytest.approx(theirs, abs=1e-5)
