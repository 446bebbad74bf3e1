"""Runs in a real MLflow server on loopback, as MLflow's own client sees them."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
from conftest import TRAINER
from mlflow import MlflowClient


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        self.start()
        self.client = MlflowClient(self.uri)

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", "sqlite:///mlflow.db"]
        command += ["--host", "127.0.0.1", "--port", str(self.port), "--workers", "1"]
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        self.process = subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True)
        wait_until(self.answers)

    def answers(self):
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{self.uri}/health"):
            return True

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def keys(self, experiment):
        return [f"log.mlflow={json.dumps({'uri': self.uri, 'experiment': experiment})}"]

    def runs(self, experiment):
        found = self.client.get_experiment_by_name(experiment)
        return self.client.search_runs([found.experiment_id]) if found else []

    def check_history(self, run, folder):
        rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
        for split, name in [("train", "loss"), ("val", "accuracy")]:
            history = self.client.get_metric_history(run.info.run_id, f"{split}/{name}")
            ours = {row["step"]: row[name] for row in rows if row["split"] == split}
            assert sorted(metric.step for metric in history) == sorted(ours)
            assert {metric.step: metric.value for metric in history} == pytest.approx(ours)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("mlflow"))
    yield server
    server.kill()


def test_a_resumed_run_continues_its_mlflow_run(small, server):
    name = "Ünï's &co?"
    small.run("--config", "config.yaml", *server.keys(name), "--pause-after", 1, "--ranks", 2, status=75)
    assert [run.info.status for run in server.runs(name)] == ["KILLED"]
    small.run("--resume", "run", "train.epochs=4")
    [run] = server.runs(name)
    assert (run.info.run_name, run.info.status, run.data.params["optimizer.lr"]) == ("run", "FINISHED", "0.01")
    assert (run.data.params["train.epochs"], run.data.tags["train.epochs"]) == ("3", "4")
    server.check_history(run, small.folder / "run")

    small.run(
        "--config", "config.yaml", *server.keys(name), "--overwrite", "optimizer={lr: 1e30, weight_decay: 1}", status=3
    )
    assert sorted(run.info.status for run in server.runs(name)) == ["FAILED", "FINISHED"]


def test_nothing_is_lost_when_the_server_is_killed_and_restarted(small, server):
    def logged_rows():
        return (small.folder / "run/metrics.jsonl").read_text().count("\n")

    slow = ["model.layers=[{type: flatten}, {type: linear, out_features: 30000}, {type: linear, out_features: 3}]"]
    slow += ["train.epochs=1e6", "data.train.size=4000", "log.every_steps=100", "threads=1", "optimizer.lr=1e-5"]
    command = [TRAINER, "--config", "config.yaml", *slow, *server.keys("outage")]
    with subprocess.Popen(command, cwd=small.folder, stdin=subprocess.DEVNULL) as training:
        try:
            wait_until(lambda: any("train/loss" in run.data.metrics for run in server.runs("outage")))
            server.kill()
            before = logged_rows()
            wait_until(lambda: logged_rows() > before + 3 and "training goes on" in small.log())
            server.start()
            wait_until(lambda: "answers again" in small.log())
        finally:
            training.terminate()
    assert training.returncode == 75
    [run] = server.runs("outage")
    server.check_history(run, small.folder / "run")


def test_a_run_that_ends_without_its_server_is_sent_later(small, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        small.run("--config", "config.yaml", f"log.mlflow.uri=http://127.0.0.1:{silent.getsockname()[1]}")
    assert "lacks the end of this run" in small.log()
    small.run("--resume", "run", *server.keys("late"))
    [run] = server.runs("late")
    assert run.info.status == "FINISHED"
    server.check_history(run, small.folder / "run")


def test_a_sweeps_trials_are_children_of_one_run(small, server):
    grid = ["--grid", "optimizer.lr=0.01,0.02,0.03", "--jobs", 2]
    small.run("sweep", "--config", "config.yaml", "output_dir=search", *server.keys("sweep"), *grid)
    runs = {run.info.run_name: run for run in server.runs("sweep")}
    parent = runs.pop("search")
    assert parent.info.status == "FINISHED" and sorted(runs) == ["000", "001", "002"]
    for name, run in runs.items():
        assert server.client.get_parent_run(run.info.run_id).info.run_id == parent.info.run_id
        server.check_history(run, small.folder / "search/trials" / name)
