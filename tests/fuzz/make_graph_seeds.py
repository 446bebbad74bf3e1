#!/usr/bin/env python3
"""Writes seeds/graphs.tar.xz: for each family of operators, the graph that a checkpoint keeps.

Needs build/trainer and the packages of the Python tests.
"""

import io
import sys
import tarfile
import tempfile
from pathlib import Path

import torch
from safetensors import safe_open

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "scripts"), str(ROOT / "tests" / "python")]

from exported_check import Check  # noqa: E402
from test_exported_operators import MODELS  # noqa: E402


def kept_graph(model, folder):
    check = Check(ROOT / "build" / "trainer", folder, model, {"x": torch.randn(8, 3, 6, 6)})
    check.train(check.outputs_of(model).float(), {"type": "mse"})
    with safe_open(next(folder.glob("run/**/last.safetensors")), "pt") as checkpoint:
        return next(text for key, text in checkpoint.metadata().items() if key.startswith("attachment:")).encode()


torch.manual_seed(0)
with tarfile.open(ROOT / "tests" / "fuzz" / "seeds" / "graphs.tar.xz", "w:xz") as seeds:
    for family, create in MODELS.items():
        with tempfile.TemporaryDirectory() as scratch:
            graph = kept_graph(create(), Path(scratch))
        member = tarfile.TarInfo(f"graphs/{family}.json")
        member.size = len(graph)
        seeds.addfile(member, io.BytesIO(graph))
