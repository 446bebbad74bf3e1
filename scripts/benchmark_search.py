"""Compares the searches of `trainer sweep` with Optuna's on test functions. Needs optuna, and the tests built."""

import argparse
import json
import math
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import optuna

PROBE = Path(__file__).resolve().parents[1] / "build" / "tests" / "search_probe"


@dataclass
class Problem:
    """`cost` is 0 at the optimum."""

    name: str
    cost: Callable[[Sequence[float]], float]
    bounds: list[tuple[float, float]]


def branin(x: Sequence[float]) -> float:
    valley = x[1] - 5.1 * (x[0] / (2 * math.pi)) ** 2 + 5 * x[0] / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10 - 0.397887


def rosenbrock(x: Sequence[float]) -> float:
    return sum(100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(len(x) - 1))


def styblinski_tang(x: Sequence[float]) -> float:
    return sum((v**4 - 16 * v**2 + 5 * v) / 2 + 39.166166 for v in x)


def ackley(x: Sequence[float]) -> float:
    radius = math.sqrt(statistics.fmean(v**2 for v in x))
    ripple = statistics.fmean(math.cos(2 * math.pi * v) for v in x)
    return 20 + math.e - 20 * math.exp(-0.2 * radius) - math.exp(ripple)


PROBLEMS = [
    Problem("Branin", branin, [(-5, 10), (0, 15)]),
    Problem("Rosenbrock", rosenbrock, [(-5, 10)] * 3),
    Problem("Styblinski-Tang", styblinski_tang, [(-5, 5)] * 4),
    Problem("Ackley", ackley, [(-15, 30)] * 6),
]


def ours(problem: Problem, method: str, trials: int, seed: int) -> float:
    parameters = {f"x{i}": {"uniform": bounds} for i, bounds in enumerate(problem.bounds)}
    block = json.dumps({"method": method, "trials": trials, "seed": seed, "parameters": parameters})
    costs = []
    with subprocess.Popen([PROBE, block], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as probe:
        assert probe.stdout is not None
        for line in probe.stdout:
            costs.append(problem.cost([float(word) for word in line.split()]))
            print(costs[-1], file=probe.stdin, flush=True)
    return min(costs)


def optunas(problem: Problem, trials: int, seed: int) -> float:
    def objective(trial: optuna.Trial) -> float:
        return problem.cost([trial.suggest_float(f"x{i}", *bounds) for i, bounds in enumerate(problem.bounds)])

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=trials)
    return float(study.best_value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seeds = range(options.seeds)
    print(f"| function, dimensions | random | TPE | seeds won | Optuna {optuna.__version__} |\n|---|---|---|---|---|")
    for problem in PROBLEMS:
        random, tpe = ([ours(problem, method, options.trials, seed) for seed in seeds] for method in ("random", "tpe"))
        peer = [optunas(problem, options.trials, seed) for seed in seeds]
        wins = sum(a < b for a, b in zip(tpe, random, strict=True))
        medians = [f"{statistics.median(costs):.3g}" for costs in (random, tpe, peer)]
        print(f"| {problem.name}, {len(problem.bounds)} | {medians[0]} | {medians[1]} | {wins} | {medians[2]} |")


if __name__ == "__main__":
    main()
