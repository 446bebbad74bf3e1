#!/usr/bin/env python3
"""Times whole training updates of trainer and of PyTorch, in turn, on the same cores or GPU.

Needs torch, torchvision, timm, transformers and peft. Each side runs in each of its modes, and its best one counts.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmark_trainer import (
    Measurement,
    measure_trainer,
    measure_trainer_generating,
    measure_trainer_loading,
    run_for_memory,
    save_language_model,
)
from benchmark_workloads import FSDP_MODES, LOADED_BATCH, MODES_OF_TWO_RANKS, WORKLOADS, Workload

SCRIPTS = Path(__file__).resolve().parent
PYTORCH_MODES = ["plain", "eager", "channels-last", "compile", "ddp"]
GPU_MODES = ["channels-last", "compile"]
# These spare PyTorch the page faults of allocating its tensors anew at every step. The "plain" modes go without.
TUNED_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}
# After the first round, only this many of each side's modes go on.
FINALISTS = 2

Side = dict[str, Callable[[], Measurement]]
Results = dict[str, list[Measurement]]


def measure_pytorch(name: str, mode: str, cores: int, precision: str) -> Measurement:
    command = [sys.executable, str(SCRIPTS / "benchmark_pytorch.py"), name, mode, precision]
    ranks = 2 if mode in MODES_OF_TWO_RANKS else 1
    environment = {"OMP_NUM_THREADS": str(cores // ranks)} | ({} if mode.endswith("plain") else TUNED_MALLOC)
    output, megabytes = run_for_memory(command, ranks, environment)
    return Measurement(float(output), megabytes)


def median_time(runs: list[Measurement]) -> float:
    return statistics.median(run.milliseconds for run in runs)


def take_turns(name: str, sides: list[Side], rounds: int) -> list[Results]:
    """Taking turns spreads the drift of a shared host over both sides."""
    all_results: list[Results] = [{label: [] for label in side} for side in sides]
    for _ in range(rounds):
        for side, results in zip(sides, all_results, strict=True):
            for label, measure in side.items():
                results[label].append(measure())
                print(f"{name}: {label}: {results[label][-1].milliseconds:.2f} ms", file=sys.stderr, flush=True)
            for label in sorted(side, key=lambda label: median_time(results[label]))[FINALISTS:]:
                del side[label]
    return all_results


def compare(name: str, first: Side, second: Side, rounds: int) -> float:
    """Prints both sides' figures, and returns how much faster the first is."""
    ours, theirs = take_turns(name, [first, second], rounds)
    print(name)
    for label, runs in (ours | theirs).items():
        times = ", ".join(f"{run.milliseconds:.2f}" for run in runs)
        print(f"  {label:<26}{median_time(runs):9.2f} ms {max(run.megabytes for run in runs):7.0f} MB   ({times})")
    our_best = min(first, key=lambda label: median_time(ours[label]))
    their_best = min(second, key=lambda label: median_time(theirs[label]))
    pairs = zip(ours[our_best], theirs[their_best], strict=True)
    ratio = statistics.median(them.milliseconds / us.milliseconds for us, them in pairs)
    our_memory, their_memory = (
        min(max(run.megabytes for run in runs) for runs in side.values()) for side in (ours, theirs)
    )
    print(
        f"  {ratio:.2f}x: {our_best} against {their_best}; {our_memory / their_memory:.0%} of the least memory",
        flush=True,
    )
    return ratio


@contextmanager
def exported(name: str) -> Iterator[Workload]:
    """PyTorch's form of the workload, as an archive."""
    with tempfile.TemporaryDirectory() as folder:
        archive = f"{folder}/net.pt2"
        subprocess.run([sys.executable, str(SCRIPTS / "benchmark_pytorch.py"), name, "export", archive], check=True)
        yield replace(WORKLOADS[name], model={"type": "exported", "path": archive})


def prepared(name: str) -> AbstractContextManager[Workload]:
    return exported(name) if "timm" in WORKLOADS[name].model else nullcontext(WORKLOADS[name])


def trainer_side(label: str, trainer: Path, workload: Workload, *overrides: str) -> Side:
    measure = partial(measure_trainer, trainer, workload)
    if workload.on_gpu:
        return {label: partial(measure, 1), f"{label}, graphs": partial(measure, 1, "train.cuda_graph=true")}
    cores = len(os.sched_getaffinity(0))
    return {f"{label}, {n} rank(s)": partial(measure, n, f"threads={cores // n}", *overrides) for n in (1, 2)}


def against_pytorch(trainer: Path, name: str, modes: list[str], precision: str, rounds: int) -> float:
    with prepared(name) as workload:
        modes = [mode for mode in modes if mode in GPU_MODES or not workload.on_gpu]
        modes = [mode for mode in modes if mode != "channels-last" or workload.on_gpu or not workload.is_text]
        cores = len(os.sched_getaffinity(0))
        theirs: Side = {f"PyTorch, {mode}": partial(measure_pytorch, name, mode, cores, precision) for mode in modes}
        ratio = compare(
            name, trainer_side("trainer", trainer, workload, f"train.precision={precision}"), theirs, rounds
        )
    if workload.target is not None and precision == "fp32":
        print(f"  the target of {workload.target}x is {'met' if ratio >= workload.target else 'missed'}", flush=True)
    return ratio


def against_peer(trainer: Path, peer: Path, name: str, rounds: int) -> float:
    """Another build of trainer, such as the last release."""
    with prepared(name) as workload:
        return compare(name, trainer_side("trainer", trainer, workload), trainer_side("peer", peer, workload), rounds)


def against_built_in(trainer: Path, name: str, rounds: int) -> float:
    with exported(name) as workload:
        built_in = trainer_side("built in", trainer, WORKLOADS[name])
        return compare(name, trainer_side("exported", trainer, workload), built_in, rounds)


def against_one_rank(trainer: Path, name: str, rounds: int) -> float:
    """The same update of two micro-batches, on two single-thread ranks and on one."""
    with prepared(name) as workload:
        measure = partial(measure_trainer, trainer, workload)
        keys = ["threads=1", f"train.batch_size={workload.batch // 2}"]
        two: Side = {"two ranks": partial(measure, 2, *keys)}
        return compare(name, two, {"one rank": partial(measure, 1, *keys)}, rounds)


def against_fsdp(trainer: Path, name: str, rounds: int) -> float:
    """On two ranks: a sharded optimizer against no sharding, and sharded parameters against FSDP2 over Gloo."""
    cores = len(os.sched_getaffinity(0))
    with prepared(name) as workload:
        measure = partial(measure_trainer, trainer, workload, 2, f"threads={cores // 2}")

        def side(shard: str) -> Side:
            return {f"shard: {shard}": partial(measure, f"distributed.shard={shard}")}

        compare(name, side("optimizer"), side("none"), rounds)
        theirs: Side = {f"PyTorch, {mode}": partial(measure_pytorch, name, mode, cores, "fp32") for mode in FSDP_MODES}
        return compare(name, side("parameters"), theirs, rounds)


def against_data_loader(trainer: Path, rounds: int) -> float:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, str(SCRIPTS / "benchmark_loading.py"), folder]
        subprocess.run([*command, "write"], check=True)

        def measure(mode: str) -> Measurement:
            output, megabytes = run_for_memory([*command, mode], 1, {"OMP_NUM_THREADS": "1"} | TUNED_MALLOC)
            return Measurement(float(output), megabytes)

        ours: Side = {"trainer": partial(measure_trainer_loading, trainer, Path(folder))}
        theirs: Side = {f"DataLoader, {mode}": partial(measure, mode) for mode in ("Pillow", "tensors")}
        return compare(f"loading {LOADED_BATCH} JPEGs", ours, theirs, rounds)


def against_generate(trainer: Path, rounds: int) -> float:
    texts = set()

    def measure_ours(run: Path) -> Measurement:
        measurement, text = measure_trainer_generating(trainer, run)
        texts.add(text.strip())
        return measurement

    def measure(mode: str) -> Measurement:
        command = [sys.executable, str(SCRIPTS / "benchmark_generating.py"), mode]
        threads = {"OMP_NUM_THREADS": str(len(os.sched_getaffinity(0)))}
        output, megabytes = run_for_memory(command, 1, threads | TUNED_MALLOC)
        milliseconds, text = output.split("\n", 1)
        texts.add(text.strip())
        if len(texts) > 1:
            sys.exit(f"the two sides wrote different texts: {texts}")
        return Measurement(float(milliseconds), megabytes)

    theirs: Side = {f"Transformers, {mode}": partial(measure, mode) for mode in ("eager", "compile")}
    with tempfile.TemporaryDirectory() as folder:
        run = save_language_model(trainer, Path(folder))
        ours: Side = {"trainer": partial(measure_ours, run)}
        return compare("a token of SmolLM2", ours, theirs, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainer", type=Path, default=SCRIPTS.parent / "build" / "trainer")
    on_cpu = [name for name, workload in WORKLOADS.items() if not workload.on_gpu]
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=on_cpu)
    parser.add_argument("--modes", nargs="+", choices=PYTORCH_MODES, default=PYTORCH_MODES, help="PyTorch's")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scaling", action="store_true", help="compares two ranks with one, in place of PyTorch")
    parser.add_argument("--sharding", action="store_true", help="compares the shard settings, and FSDP2, on two ranks")
    parser.add_argument("--peer", type=Path, help="compares with this other trainer, in place of PyTorch")
    parser.add_argument("--exported", action="store_true", help="compares exported models with built-in ones instead")
    parser.add_argument("--loading", action="store_true", help="compares the loading of JPEGs, in place of updates")
    parser.add_argument("--generating", action="store_true", help="compares `generate`, in place of updates")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32", help="on the CPU, against PyTorch")
    parser.add_argument("--cores", type=int, default=2, help="how many both sides are held to, on the CPU")
    arguments = parser.parse_args()
    if arguments.loading:
        against_data_loader(arguments.trainer, arguments.rounds)
        return
    if set(arguments.workloads) <= set(on_cpu):
        cores = sorted(os.sched_getaffinity(0))
        if not 2 <= arguments.cores <= len(cores):
            parser.error(f"--cores must be from 2 to the {len(cores)} that this process may use")
        os.sched_setaffinity(0, cores[: arguments.cores])
    if arguments.generating:
        against_generate(arguments.trainer, arguments.rounds)
        return
    if arguments.peer:
        against = partial(against_peer, arguments.trainer, arguments.peer)
    elif arguments.exported:
        against = partial(against_built_in, arguments.trainer)
        arguments.workloads = [name for name in arguments.workloads if WORKLOADS[name].has_both_forms]
    elif arguments.sharding:
        against = partial(against_fsdp, arguments.trainer)
    elif arguments.scaling:
        against = partial(against_one_rank, arguments.trainer)
    else:
        against = partial(against_pytorch, arguments.trainer, modes=arguments.modes, precision=arguments.precision)
    ratios = [against(name, rounds=arguments.rounds) for name in arguments.workloads]
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
