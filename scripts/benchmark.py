#!/usr/bin/env python3
"""Times whole training updates of trainer and of PyTorch, in turn, on the same cores.

Needs torch and torchvision. Each side runs in each of its modes, and its best one counts.
"""

import argparse
import json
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

# These spare PyTorch the page faults of allocating its tensors anew at every step.
PYTORCH_ENVIRONMENT = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}


def time_trainer(trainer: Path, workload: Workload, ranks: int) -> float:
    """The median milliseconds of an update, data loading included."""
    steps = WARMUP_STEPS + workload.steps
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        samples = {"type": "synthetic", "shape": workload.shape, "classes": CLASSES, "size": steps * workload.batch}
        config = {
            "output_dir": str(run),
            "model": workload.model,
            "data": {"train": samples},
            "optimizer": {"type": "sgd", **SGD},
            "train": {"steps": steps, "batch_size": workload.batch // ranks, "global_batch_size": workload.batch},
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
    ours = {f"trainer, {ranks} rank(s)": partial(time_trainer, trainer, WORKLOADS[name], ranks) for ranks in (1, 2)}
    theirs = {f"PyTorch, {mode}": partial(time_pytorch, name, mode) for mode in modes}
    contenders: dict[str, Callable[[], float]] = {**ours, **theirs}
    times: dict[str, list[float]] = {label: [] for label in contenders}
    # Taking turns spreads the drift of a shared host over both sides.
    for _ in range(rounds):
        for label, measure in contenders.items():
            times[label].append(measure())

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
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--modes", nargs="+", choices=PYTORCH_MODES, default=PYTORCH_MODES, help="PyTorch's")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.workloads:
        compare(arguments.trainer, name, arguments.modes, arguments.rounds)


if __name__ == "__main__":
    main()
