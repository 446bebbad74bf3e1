"""The trainer's side of benchmark.py."""

import array
import contextlib
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark_workloads import (
    CLASSES,
    GENERATED_TOKENS,
    LOADED_BATCH,
    LOADED_EPOCHS,
    LOADED_FILES,
    NORMALIZE,
    PROMPT,
    SMOLLM2,
    TOKEN_IDS,
    Workload,
)


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    """The median of an update."""
    megabytes: float
    """The peak resident size of the largest process, times the ranks."""


def run_for_memory(command: list[str], ranks: int, environment: dict[str, str]) -> tuple[str, float]:
    """A command's output, and its megabytes."""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=os.environ | environment
    ) as child:
        assert child.stdout is not None
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return output, ranks * usage.ru_maxrss * 1024 / 1e6


def largest_peak(process: str) -> int:
    """The peak resident kilobytes of a process or of any below it; 0 for one that has ended."""
    peaks = [0]
    with contextlib.suppress(OSError):
        status = Path("/proc", process, "status").read_text().splitlines()
        peaks += [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
        for children in Path("/proc", process, "task").glob("*/children"):
            peaks += map(largest_peak, children.read_text().split())
    return max(peaks)


def run_for_memory_while_training(command: list[str], ranks: int, log: Path, updates: int) -> float:
    """The megabytes before the last update is logged, which leaves out the save that follows it."""
    if not Path("/proc/thread-self/children").exists():
        raise OSError("this kernel does not list a process's children, so the ranks' memory cannot be found")
    kilobytes = 0
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            peak = largest_peak(str(child.pid))
            if not log.exists() or log.read_bytes().count(b"\n") < updates:
                kilobytes = max(kilobytes, peak)
            time.sleep(0.1)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
    return ranks * kilobytes * 1024 / 1e6


def write_bytes_as_npy(file: Path, shape: tuple[int, ...], values: bytes) -> str:
    header = str({"descr": "|u1", "fortran_order": False, "shape": shape}).ljust(117).encode() + b"\n"
    file.write_bytes(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + values)
    return str(file)


def stored_images(folder: Path, workload: Workload) -> dict[str, Any]:
    """Drawing synthetic images can take longer than training on them."""
    shape = (4 * workload.batch, *workload.shape)
    labels = bytes(index % CLASSES for index in range(shape[0]))
    return {
        "type": "npy",
        "inputs": write_bytes_as_npy(folder / "inputs.npy", shape, os.urandom(math.prod(shape))),
        "targets": write_bytes_as_npy(folder / "targets.npy", shape[:1], labels),
    }


def stored_tokens(folder: Path, workload: Workload) -> dict[str, Any]:
    ids = random.choices(range(TOKEN_IDS), k=64 * workload.batch * workload.shape[0] + 1)
    (folder / "ids.bin").write_bytes(array.array("H", ids))
    return {"type": "tokens", "path": str(folder / "ids.bin"), "max_length": workload.shape[0]}


def write_config(folder: Path, workload: Workload) -> Path:
    config = {
        "output_dir": str(folder / "run"),
        "device": "cuda" if workload.on_gpu else "cpu",
        "model": workload.model,
        "data": {"train": (stored_tokens if workload.is_text else stored_images)(folder, workload)},
        "optimizer": workload.optimizer,
        "train": {
            "steps": workload.warmup_steps + workload.steps,
            "global_batch_size": workload.batch,
            "precision": "bf16" if workload.on_gpu else "fp32",
        },
        "checkpoint": {"every_epochs": 0},
        "log": {"every_steps": 1},
    }
    file = folder / "benchmark.yaml"
    file.write_text(json.dumps(config))
    return file


def median_update_time(run: Path, warmup_steps: int) -> float:
    """In milliseconds."""
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    return 1000 * statistics.median(float(row["samples"] / row["samples_per_second"]) for row in rows[warmup_steps:])


def measure_trainer(trainer: Path, workload: Workload, ranks: int, *overrides: str) -> Measurement:
    """Its time includes loading data."""
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(Path(folder), workload)
        command = [str(trainer), "--config", str(config), "--ranks", str(ranks), "--quiet"]
        command += [f"train.batch_size={workload.batch // ranks}", *overrides]
        log = Path(folder, "run", "metrics.jsonl")
        megabytes = run_for_memory_while_training(command, ranks, log, workload.warmup_steps + workload.steps)
        return Measurement(median_update_time(log.parent, workload.warmup_steps), megabytes)


def measure_trainer_loading(trainer: Path, folder: Path) -> Measurement:
    """The whole run, with a model that does next to nothing, less the time that a run of one update takes."""
    steps = [
        {"type": "random_resized_crop", "size": 224},
        {"type": "random_horizontal_flip"},
        {"type": "normalize", **NORMALIZE},
    ]
    corner = {"type": "max_pool2d", "kernel_size": 1, "stride": 224}
    config = {
        "device": "cpu",
        "threads": 1,
        "model": {"layers": [corner, {"type": "flatten"}, {"type": "linear", "out_features": 2}]},
        "data": {"train": {"type": "image_folder", "path": str(folder), "transforms": steps}},
        "optimizer": {"type": "sgd", "lr": 0.01},
        "train": {"batch_size": LOADED_BATCH},
        "checkpoint": {"every_epochs": 0},
    }
    batches = LOADED_EPOCHS * LOADED_FILES // LOADED_BATCH
    seconds = []
    for updates in (1, 1 + batches):
        with tempfile.TemporaryDirectory() as run:
            Path(run, "loading.yaml").write_text(json.dumps(config | {"output_dir": f"{run}/run"}))
            start = time.perf_counter()
            command = [str(trainer), "--config", f"{run}/loading.yaml", f"train.steps={updates}", "--quiet"]
            _, megabytes = run_for_memory(command, 1, {})
            seconds.append(time.perf_counter() - start)
    return Measurement(1000 * (seconds[1] - seconds[0]) / batches, megabytes)


def save_language_model(trainer: Path, folder: Path) -> Path:
    """`generate` takes a checkpoint, so this trains for one update that changes nothing."""
    model = {"type": "pretrained", "path": f"hf://{SMOLLM2}"}
    config = write_config(folder, Workload((8,), 1, 1, model, optimizer={"type": "sgd", "lr": 0}))
    command = [str(trainer), "--config", str(config), "train.batch_size=1", "train.steps=1", "--quiet"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder / "run"


def measure_trainer_generating(trainer: Path, run: Path) -> tuple[Measurement, str]:
    """The time of a token: that of a whole command, less that of one that writes a single token. And the text."""
    seconds = []
    # The first command only fills the file cache.
    for tokens in (1, 1, 1 + GENERATED_TOKENS):
        start = time.perf_counter()
        command = [str(trainer), "generate", str(run), "--prompt", PROMPT, f"--max-new-tokens={tokens}"]
        text, megabytes = run_for_memory([*command, "--quiet"], 1, {})
        seconds.append(time.perf_counter() - start)
    return Measurement(1000 * (seconds[2] - seconds[1]) / GENERATED_TOKENS, megabytes), text
