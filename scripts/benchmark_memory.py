#!/usr/bin/env python3
"""Measures what sharding, max_memory and recomputation do to the largest rank's peak memory, beside its plan."""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmark_trainer import median_update_time, run_for_memory, write_config
from benchmark_workloads import ADAMW, Workload, classifier, resnet

UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
# Both have 100 million parameters.
MLP = classifier([], *[2048] * 24)
LLAMA = {
    "type": "llama",
    "vocab_size": 32000,
    "hidden_size": 768,
    "intermediate_size": 2048,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "num_key_value_heads": 4,
    "max_position_embeddings": 1024,
    "tie_word_embeddings": True,
}
STATE_WORKLOADS = {
    "MLP": Workload((2, 32, 32), 16, 1, MLP, optimizer=ADAMW),
    "Llama": Workload((64,), 4, 1, LLAMA, optimizer=ADAMW),
}
ACTIVATION_WORKLOADS = {
    "ResNet-50": Workload((3, 224, 224), 48, 1, resnet("resnet50")),
    "Llama": Workload((1024,), 4, 1, LLAMA, optimizer=ADAMW),
}


def planned_megabytes(command: list[str]) -> float:
    """The sum of the plan's parts, which have more digits than its total."""
    text = subprocess.run([*command, "--dry-run"], check=True, capture_output=True, text=True).stdout
    parts = text.split("\nmemory: ")[1].splitlines()[0].split("(")[1]
    return sum(float(number) * UNITS[unit] for number, unit in re.findall(r"([0-9.]+) (.iB)", parts)) / 1e6


def command_for(trainer: Path, folder: str, workload: Workload, ranks: int, *overrides: str) -> list[str]:
    config = write_config(Path(folder), workload)
    flags = ["--config", str(config), "--ranks", str(ranks), "--quiet"]
    return [str(trainer), *flags, f"train.batch_size={workload.batch // ranks}", *overrides]


def show(label: str, peak: float, plan: float, remark: str = "") -> None:
    print(f"{label:<50}{peak:6.0f} MB, planned {plan:6.0f} MB ({plan / peak - 1:+.1%}){remark}", flush=True)


def measure_state(trainer: Path) -> None:
    """Each run trains, saves, resumes, trains and saves again."""
    cases = [(4, f"distributed.shard={shard}") for shard in ("none", "optimizer", "parameters")]
    for name, workload in STATE_WORKLOADS.items():
        for ranks, setting in [*cases, (1, "train.max_memory=2GiB")]:
            with tempfile.TemporaryDirectory() as folder:
                command = command_for(trainer, folder, workload, ranks, setting, "threads=1")
                plan = planned_megabytes(command)
                launches = [[*command, "--resume", "auto", f"train.steps={steps}"] for steps in (2, 4)]
                peak = max(run_for_memory(launch, 1, {})[1] for launch in launches)
            show(f"{name}, {ranks} rank(s), {setting}", peak, plan)


def measure_recomputation(trainer: Path, rounds: int) -> None:
    """The peaks include the last save."""
    for name, workload in ACTIVATION_WORKLOADS.items():
        runs: dict[bool, list[tuple[float, float, float]]] = {False: [], True: []}
        for _ in range(rounds):
            for recomputes, figures in runs.items():
                with tempfile.TemporaryDirectory() as folder:
                    command = command_for(trainer, folder, workload, 1, f"train.gradient_checkpointing={recomputes}")
                    plan, peak = planned_megabytes(command), run_for_memory(command, 1, {})[1]
                    figures.append((peak, plan, median_update_time(Path(folder, "run"), 1)))
        for recomputes, figures in runs.items():
            peak, plan, milliseconds = map(statistics.median, zip(*figures, strict=True))
            show(f"{name}, gradient_checkpointing={recomputes}", peak, plan, f", {milliseconds:.0f} ms an update")
        pairs = list(zip(runs[True], runs[False], strict=True))
        memory, time = (statistics.median(lean[i] / plain[i] for lean, plain in pairs) for i in (0, 2))
        print(f"  recomputing takes {memory:.0%} of the memory and {time - 1:.0%} more time", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainer", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "trainer")
    parser.add_argument("--only", choices=["state", "recomputation"])
    parser.add_argument("--rounds", type=int, default=3, help="of recomputation, whose two sides take turns")
    arguments = parser.parse_args()
    if arguments.only != "recomputation":
        measure_state(arguments.trainer)
    if arguments.only != "state":
        measure_recomputation(arguments.trainer, arguments.rounds)


if __name__ == "__main__":
    main()
