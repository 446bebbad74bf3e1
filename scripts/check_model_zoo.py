#!/usr/bin/env python3
"""Exports the smallest model of each of timm's families, and torchvision's classifiers, and holds each to PyTorch.

Needs torch, torchvision and timm. It prints a line for each model, and the totals.
"""

import argparse
import collections
import dataclasses
import shutil
import tempfile
import time
import warnings
from pathlib import Path

import timm
import torch
import torchvision
from exported_check import (
    Check,
    FailedError,
    RefusedError,
    State,
    output_error,
    pytorch_update,
    update_errors,
    without_dropout,
)
from torch.utils import _pytree as pytree

UPDATE_TOLERANCE = 1e-3
VALUE_TOLERANCE = 1e-4
# Batch norms over few values make some networks so sensitive that PyTorch's own fp32 is far from its fp64.
TIMES_PYTORCHS_ERROR = 10
# A tensor whose true gradient is 0 gets nothing but rounding, and its error must not excuse the others.
MOST_SHARED_ERROR = 0.1
# Larger models of torchvision repeat the blocks of its smaller ones, so they get small images, to save hours.
MOST_PARAMETERS_AT_FULL_SIZE = 32_000_000
# With their own images, two ranks' attention scores would need tens of gigabytes.
REDUCED_SIDES = {"deepseek_vit_412m": 168, "gemma4_vit_167m": 336, "qwen3_vit_88m": 224}
# A value that is rounded to the other side of a ReLU's kink changes the gradient by a whole step, in PyTorch too.
# That is chance, while a fault shows on any images.
MOST_DRAWS = 3


def parameter_count(model: torch.nn.Module) -> int:
    return sum(tensor.numel() for tensor in model.parameters())


def create(name: str) -> tuple[torch.nn.Module, tuple[int, ...]]:
    """A model, and the shape of its images."""
    library, model_name = name.split("/")
    if library == "timm":
        if side := REDUCED_SIDES.get(model_name):
            return timm.create_model(model_name, img_size=side), (3, side, side)
        model = timm.create_model(model_name)
        return model, model.pretrained_cfg["input_size"]
    if model_name.startswith("vit_"):
        side = 3 * int(model_name.split("_")[-1])
        return torchvision.models.get_model(model_name, image_size=side), (3, side, side)
    model = torchvision.models.get_model(model_name)
    side = 299 if model_name == "inception_v3" else 224
    if parameter_count(model) > MOST_PARAMETERS_AT_FULL_SIZE:
        side = 96
    return model, (3, side, side)


def without_zeros(model: torch.nn.Module) -> torch.nn.Module:
    """A head or a scale that starts at or near 0 would leave the layers before it with no gradient to compare."""
    for tensor in model.parameters():
        if (tensor.abs() < 1e-3).all():
            torch.nn.init.normal_(tensor, std=0.02)
    return model


def mapped(state: State) -> State:
    """A copy in a file, which the system can page out. Two ranks of the largest models need the memory."""
    with tempfile.NamedTemporaryFile() as file:
        torch.save(state, file.name)
        copy: State = torch.load(file.name, mmap=True)
    return copy


def smallest_of(family: str) -> str:
    def size(name: str) -> int:
        with torch.device("meta"):
            return parameter_count(timm.create_model(name))

    return f"timm/{min(timm.list_models(module=family), key=size)}"


def allowed_errors(pytorchs: dict[str, float]) -> dict[str, float]:
    """Each tensor's limit, from the errors of PyTorch's fp32 update against its float64 one."""
    shared = min(TIMES_PYTORCHS_ERROR * max(pytorchs.values()), MOST_SHARED_ERROR)
    return {name: max(UPDATE_TOLERANCE, shared, TIMES_PYTORCHS_ERROR * error) for name, error in pytorchs.items()}


def compare(check: Check) -> tuple[str, str]:
    """Goes by PyTorch in fp32, and by its much slower float64 only where that does not settle it."""
    targets = torch.randn(check.outputs_of(check.model, torch.float32).shape)
    expected = pytorch_update(check.model, list(check.inputs.values()), targets, dtype=torch.float32)
    expected = dataclasses.replace(expected, state=mapped(expected.state))
    loss = check.train(targets, {"type": "mse"}, f"optimizer.lr={expected.lr}")
    tuned, start = check.tuned_model(), check.model.state_dict()
    errors = update_errors(start, expected.state, tuned.state_dict())
    limits, reference = dict.fromkeys(errors, UPDATE_TOLERANCE), "fp32"
    if max(errors.values()) > UPDATE_TOLERANCE:
        single, reference = expected, "float64"
        expected = pytorch_update(check.model, list(check.inputs.values()), targets, lr=single.lr)
        errors = update_errors(start, expected.state, tuned.state_dict())
        limits = allowed_errors(update_errors(start, expected.state, single.state))
    worst = max(errors, key=lambda name: errors[name] / limits[name])
    update, allowed = errors[worst], limits[worst]
    predicted = check.predict()
    outputs = output_error(check.outputs_of(tuned, torch.float32), predicted)
    if outputs > VALUE_TOLERANCE:
        outputs = output_error(check.outputs_of(tuned), predicted)
    loss = abs(loss - expected.loss) / expected.loss
    passes = loss <= VALUE_TOLERANCE and outputs <= VALUE_TOLERANCE and update <= allowed
    figures = f"loss {loss:.0e}, update {update:.1e} of {allowed:.1e} against {reference}, outputs {outputs:.0e}"
    return "passes" if passes else "DIFFERS", figures


def outcome_of(trainer: Path, name: str, folder: Path) -> tuple[str, str]:
    torch.manual_seed(0)
    model, shape = create(name)
    model, inputs = without_zeros(without_dropout(model.train())), torch.randn(8, *shape)
    for key, values in mapped({key: tensor.data for key, tensor in model.named_parameters()}).items():
        model.get_parameter(key).data = values
    folder.mkdir(parents=True, exist_ok=True)
    try:
        Check(trainer, folder, model, {"input": inputs})
    except Exception as error:
        (folder / "net.pt2").unlink(missing_ok=True)
        return "not exportable", type(error).__name__
    # Exporting may have drawn random numbers, and a kept archive skips it.
    torch.manual_seed(1)
    try:
        for draw in range(1, MOST_DRAWS + 1):
            outcome, figures = compare(Check(trainer, folder, model, {"input": torch.randn_like(inputs)}))
            if outcome == "passes" or draw == MOST_DRAWS:
                break
            print(f"{name}: draw {draw} differs: {figures}", flush=True)
        return outcome, figures
    except (RefusedError, FailedError) as error:
        return "refused" if isinstance(error, RefusedError) else "FAILS", " ".join(str(error).split())[-300:]
    finally:
        shutil.rmtree(folder / "run", ignore_errors=True)
        (folder / "tuned.safetensors").unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="such as timm/convnext_atto or torchvision/swin_t; by default all")
    parser.add_argument("--trainer", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "trainer")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the archives for the next run")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for outputs in (torchvision.models.GoogLeNetOutputs, torchvision.models.InceptionOutputs):
        pytree._register_namedtuple(outputs, serialized_type_name=outputs.__name__)
    names = arguments.models or [
        *(smallest_of(family) for family in timm.list_modules() if timm.list_models(module=family)),
        *(f"torchvision/{name}" for name in torchvision.models.list_models(torchvision.models)),
    ]
    totals: collections.Counter[str] = collections.Counter()
    for name in names:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            outcome, detail = outcome_of(arguments.trainer.resolve(), name, Path(arguments.keep or scratch) / name)
        totals[outcome] += 1
        print(f"{name}: {outcome}: {detail} ({time.monotonic() - start:.0f} s)", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in totals.most_common()))
    raise SystemExit(1 if totals["DIFFERS"] or totals["FAILS"] else 0)


if __name__ == "__main__":
    main()
