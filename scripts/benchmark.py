#!/usr/bin/env python3
"""Times whole training updates of trainer and of PyTorch, in turn, on the same cores or GPU.

Needs torch and torchvision. Each side runs in each of its modes, and its best one counts.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmark_workloads import CLASSES, SGD, WARMUP_STEPS, WORKLOADS, Workload

SCRIPTS = Path(__file__).resolve().parent
PYTORCH_MODES = ["eager", "channels-last", "compile", "ddp"]
GPU_MODES = ["channels-last", "compile"]

# These spare PyTorch the page faults of allocating its tensors anew at every step.
PYTORCH_ENVIRONMENT = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}


def write_bytes_as_npy(file: Path, shape: tuple[int, ...], values: bytes) -> str:
    header = str({"descr": "|u1", "fortran_order": False, "shape": shape}).ljust(117).encode() + b"\n"
    file.write_bytes(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + values)
    return str(file)


def stored_images(folder: Path, workload: Workload) -> dict[str, object]:
    """Drawing synthetic images takes longer than a GPU needs to train on them."""
    shape = (4 * workload.batch, *workload.shape)
    labels = bytes(index % CLASSES for index in range(shape[0]))
    return {
        "type": "npy",
        "inputs": write_bytes_as_npy(folder / "inputs.npy", shape, os.urandom(math.prod(shape))),
        "targets": write_bytes_as_npy(folder / "targets.npy", shape[:1], labels),
    }


def time_trainer(trainer: Path, workload: Workload, ranks: int = 1, cuda_graph: bool = False) -> float:
    """The median milliseconds of an update, data loading included."""
    steps = WARMUP_STEPS + workload.steps
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        samples = {"type": "synthetic", "shape": workload.shape, "classes": CLASSES, "size": steps * workload.batch}
        config = {
            "output_dir": str(run),
            "device": "cuda" if workload.on_gpu else "cpu",
            "model": workload.model,
            "data": {"train": stored_images(Path(folder), workload) if workload.on_gpu else samples},
            "optimizer": {"type": "sgd", **SGD},
            "train": {
                "steps": steps,
                "batch_size": workload.batch // ranks,
                "global_batch_size": workload.batch,
                "precision": "bf16" if workload.on_gpu else "fp32",
                "cuda_graph": cuda_graph,
            },
            "checkpoint": {"every_epochs": 0},
            "log": {"every_steps": 1},
        }
        config_file = Path(folder, "benchmark.yaml")
        config_file.write_text(json.dumps(config))
        command = [str(trainer), "--config", str(config_file), "--ranks", str(ranks), "--quiet"]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    return 1000 * statistics.median(float(row["samples"] / row["samples_per_second"]) for row in rows[WARMUP_STEPS:])


def time_pytorch(name: str, mode: str) -> float:
    command = [sys.executable, str(SCRIPTS / "benchmark_pytorch.py"), name, mode]
    return float(subprocess.check_output(command, env=os.environ | PYTORCH_ENVIRONMENT))


def compare(trainer: Path, name: str, modes: list[str], rounds: int) -> None:
    time_ours = partial(time_trainer, trainer, WORKLOADS[name])
    if WORKLOADS[name].on_gpu:
        ours = {"trainer": time_ours, "trainer, graphs": partial(time_ours, cuda_graph=True)}
        modes = [mode for mode in modes if mode in GPU_MODES]
    else:
        ours = {f"trainer, {ranks} rank(s)": partial(time_ours, ranks) for ranks in (1, 2)}
    theirs = {f"PyTorch, {mode}": partial(time_pytorch, name, mode) for mode in modes}
    contenders: dict[str, Callable[[], float]] = {**ours, **theirs}
    times: dict[str, list[float]] = {label: [] for label in contenders}
    # Taking turns spreads the drift of a shared host over both sides.
    for _ in range(rounds):
        for label, measure in contenders.items():
            times[label].append(measure())
            print(f"{name}: {label}: {times[label][-1]:.1f} ms", file=sys.stderr, flush=True)

    medians = {label: statistics.median(values) for label, values in times.items()}
    print(name)
    for label, values in times.items():
        print(f"  {label:<24}{medians[label]:8.1f} ms   ({min(values):.1f} to {max(values):.1f})")
    our_best = min(ours, key=medians.__getitem__)
    their_best = min(theirs, key=medians.__getitem__)
    ratio = statistics.median(them / us for them, us in zip(times[their_best], times[our_best], strict=True))
    print(f"  {ratio:.2f}x: {our_best} against {their_best}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainer", type=Path, default=SCRIPTS.parent / "build" / "trainer")
    on_cpu = [name for name, workload in WORKLOADS.items() if not workload.on_gpu]
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=on_cpu)
    parser.add_argument("--modes", nargs="+", choices=PYTORCH_MODES, default=PYTORCH_MODES, help="PyTorch's")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.workloads:
        compare(arguments.trainer, name, arguments.modes, arguments.rounds)


if __name__ == "__main__":
    main()
