"""Holds an exported model to PyTorch: one update on two ranks with accumulation, and then an evaluation."""

import copy
import json
import math
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

MICRO_BATCHES = 4
BAD_INPUT = 2
SampleLoss = Callable[[Tensor, Tensor], Tensor]
State = Mapping[str, Tensor]


class RefusedError(Exception):
    """trainer refused its input, and the message says why."""


class FailedError(Exception):
    """trainer failed in another way, such as being killed for its memory."""


@dataclass(frozen=True)
class Errors:
    """Relative errors against PyTorch."""

    loss: float
    update: float
    """Of the worst tensor, as a part of how far it moved."""
    outputs: float


@dataclass(frozen=True)
class Update:
    """One step of SGD."""

    loss: float
    lr: float
    state: State


def export(model: nn.Module, inputs: Sequence[Tensor], file: Path) -> None:
    dynamic = tuple({0: torch.export.Dim.AUTO} for _ in inputs)
    example = tuple(tensor[:2] for tensor in inputs)
    torch.export.save(torch.export.export(model, example, dynamic_shapes=dynamic), file)


def without_dropout(model: nn.Module) -> nn.Module:
    """Our random numbers are not PyTorch's."""
    for module in model.modules():
        for name in ("p", "drop_prob", "dropout", "attention_dropout", "drop_rate", "dropout_prob"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)
    return model


def first_result(results: Any) -> Tensor:
    while not isinstance(results, Tensor):
        results = next(iter(results.values() if isinstance(results, Mapping) else results))
    return results


def widened(tensors: Sequence[Tensor], dtype: torch.dtype) -> list[Tensor]:
    return [tensor.to(dtype) if tensor.is_floating_point() else tensor for tensor in tensors]


def squared_error(outputs: Tensor, targets: Tensor) -> Tensor:
    return (outputs - targets).square().reshape(len(outputs), -1).mean(1)


def pytorch_update(
    model: nn.Module,
    inputs: Sequence[Tensor],
    targets: Tensor,
    loss_of: SampleLoss = squared_error,
    dtype: torch.dtype = torch.float64,
    lr: float | None = None,
) -> Update:
    """By default the lr moves the weights by a hundredth, so that fp32 can show the error of any gradient."""
    model = copy.deepcopy(model).to(dtype)
    total = 0.0
    for *batch, target in zip(*(x.chunk(MICRO_BATCHES) for x in widened([*inputs, targets], dtype)), strict=True):
        loss = loss_of(first_result(model(*batch)), target).sum() / len(targets)
        loss.backward()
        total += loss.item()
    trained = [tensor for tensor in model.parameters() if tensor.grad is not None]
    norm = torch.nn.utils.get_total_norm
    lr = lr or 0.01 * float(norm([tensor.detach() for tensor in trained]) / norm([tensor.grad for tensor in trained]))
    torch.optim.SGD(trained, lr=lr).step()
    return Update(total, lr, model.state_dict())


def update_errors(start: State, expected: State, actual: State) -> dict[str, float]:
    """The error of each tensor, as a part of how far it moved."""

    def size(tensor: Tensor) -> float:
        return float(tensor.double().square().mean().sqrt()) if tensor.numel() else 0.0

    # Masks and limits hold infinities, and must not move at all.
    errors = {
        name: 0.0 if torch.equal(actual[name].double(), tensor.double()) else math.inf
        for name, tensor in expected.items()
        if tensor.isinf().any()
    }
    moves = {
        name: size(tensor.double() - start[name].double()) for name, tensor in expected.items() if name not in errors
    }
    # Running statistics move on a scale of their own.
    for names in ([name for name in moves if ("running_" in name) == is_running] for is_running in (False, True)):
        # A tensor that should not move, such as a bias before a batch norm, is held to the scale of the others.
        least = 0.01 * float(np.median([moves[name] for name in names if moves[name] > 0] or [1]))
        for name in names:
            # No tensor can be closer than fp32 stores it.
            error = size(actual[name].double() - expected[name].double()) - 1e-7 * size(expected[name])
            errors[name] = math.inf if math.isnan(error) else max(error, 0.0) / max(moves[name], least)
    return errors


def output_error(expected: Tensor, actual: Tensor) -> float:
    return float((actual - expected).abs().max() / expected.abs().max())


class Check:
    """A model, its data and a config, in a folder of their own."""

    def __init__(self, trainer: Path, folder: Path, model: nn.Module, inputs: Mapping[str, Tensor]) -> None:
        self.trainer, self.folder, self.model, self.inputs = trainer, folder, model, inputs
        if not (folder / "net.pt2").exists():
            export(model, list(inputs.values()), folder / "net.pt2")
        for name, tensor in inputs.items():
            np.save(folder / f"{name}.npy", tensor.numpy())

    def run(self, *arguments: str) -> str:
        result = subprocess.run(
            [self.trainer, *arguments],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            raise (RefusedError if result.returncode == BAD_INPUT else FailedError)(result.stderr.strip())
        return result.stdout

    def outputs_of(self, model: nn.Module, dtype: torch.dtype = torch.float64) -> Tensor:
        with torch.no_grad():
            return first_result(copy.deepcopy(model).to(dtype).eval()(*widened(list(self.inputs.values()), dtype)))

    def train(self, targets: Tensor, loss: dict[str, str], *overrides: str) -> float:
        np.save(self.folder / "targets.npy", targets.numpy())
        files = {name: f"{name}.npy" for name in self.inputs}
        config = {
            "output_dir": "run",
            "model": {"type": "exported", "path": "net.pt2"},
            "data": {
                "train": {"type": "npy", "inputs": files, "targets": "targets.npy", "layout": "nchw"},
                "shuffle": False,
            },
            "loss": loss,
            "optimizer": {"type": "sgd", "lr": 0},
            "train": {"steps": 1, "batch_size": len(targets) // MICRO_BATCHES, "global_batch_size": len(targets)},
        }
        (self.folder / "config.yaml").write_text(json.dumps(config))
        summary = json.loads(self.run("--config", "config.yaml", "--overwrite", "--ranks", "2", *overrides))
        return float(summary["train"]["loss"])

    def tuned_model(self) -> nn.Module:
        self.run("export", "run", "--output", "tuned.safetensors")
        tuned = copy.deepcopy(self.model)
        # MNASNet asks for the modules' versions, which a state dict carries and a safetensors file does not.
        state = tuned.state_dict()
        state.clear()
        state.update(load_file(self.folder / "tuned.safetensors"))
        tuned.load_state_dict(state, strict=True)
        return tuned

    def predict(self) -> Tensor:
        files = [f"{name}={name}.npy" if len(self.inputs) > 1 else f"{name}.npy" for name in self.inputs]
        self.run("predict", "run", *files, "--output", "outputs.npy")
        return torch.from_numpy(np.load(self.folder / "outputs.npy"))

    def compare(self, targets: Tensor, loss: nn.Module | None = None, *overrides: str) -> Errors:
        """Against float64. `loss` gives a value for each sample, and is exported too. The default is mse."""
        if loss is not None:
            export(loss, [self.outputs_of(self.model).float(), targets], self.folder / "loss.pt2")
        exact = pytorch_update(self.model, list(self.inputs.values()), targets, loss or squared_error)
        keys = {"type": "exported", "path": "loss.pt2"} if loss else {"type": "mse"}
        ours = self.train(targets, keys, f"optimizer.lr={exact.lr}", *overrides)
        tuned = self.tuned_model()
        return Errors(
            abs(ours - exact.loss) / abs(exact.loss),
            max(update_errors(self.model.state_dict(), exact.state, tuned.state_dict()).values()),
            output_error(self.outputs_of(tuned), self.predict()),
        )
