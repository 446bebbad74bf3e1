"""Choosing the weights that a command uses, and what the commands say."""

import json

import numpy as np
import pytest


def test_best_takes_the_best_checkpoint(small):
    summary = json.loads(small.run("--config", "config.yaml", "checkpoint={monitor: val.loss, mode: max}").stdout)
    assert summary["best"]["step"] == 10
    assert json.loads(small.run("eval", "run", "--best").stdout)["loss"] == summary["best"]["loss"]
    assert "wrote step 10 " in small.run("export", "run", "--best", "--output", "m.onnx").stderr
    assert "--best" in small.run("eval", "run").stderr
    ours = small.predict("--split", "val", "--best")
    small.run("predict", "run/checkpoints/best.safetensors", "--split", "val", "--output", "file.npy")
    assert np.array_equal(ours, np.load(small.folder / "file.npy"))


@pytest.mark.parametrize("ranks", [1, 2])
def test_eval_scores_a_configs_starting_weights_and_shows_each_class(small, ranks):
    summary = json.loads(small.run("--config", "config.yaml").stdout)
    small.run("export", "run", "--output", "m.safetensors")
    start = ["model.weights=m.safetensors", "output_dir=unused", "--ranks", ranks]
    result = small.run("eval", "--config", "config.yaml", *start)
    assert json.loads(result.stdout)["loss"] == pytest.approx(summary["val"]["loss"])
    assert "precision" in result.stderr and "recall" in result.stderr
    assert not (small.folder / "unused").exists()


def test_a_train_row_has_the_mean_loss_since_the_row_before(small):
    def rows(*overrides):
        small.run("--config", "config.yaml", "--overwrite", *overrides)
        lines = (small.folder / "run/metrics.jsonl").read_text().splitlines()
        return [row for row in map(json.loads, lines) if row["split"] == "train"]

    losses = [row["loss"] for row in rows("log.every_steps=1")]
    means = [np.mean(losses[start : start + 7]) for start in range(0, 30, 7)]
    assert [row["mean_loss"] for row in rows("log.every_steps=7")] == pytest.approx(means)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--config", "config.yaml", "--epochs", "3"], "train.epochs=3"),
        (["--config", "config.yaml", "--lr=0.1"], "optimizer.lr=0.1"),
        (["--config", "config.yaml", "--dryrun"], "--dry-run"),
        (["sweep", "--resume"], "trainer sweep --config FILE --resume auto"),
        (["sweep", "--resume", "runs/a"], "trainer sweep --config FILE --resume auto"),
    ],
)
def test_a_wrong_flag_gets_the_right_one(small, arguments, hint):
    assert hint in small.run(*arguments, status=2).stderr


def test_a_stopped_sweep_has_a_report_of_how_far_it_got(small):
    endless = ["train.epochs=1e6", "train.max_time=2s", "output_dir=search", "--grid", "optimizer.lr=0.01,0.02"]
    small.run("sweep", "--config", "config.yaml", *endless, status=75)
    small.run("report", "search")
    page = (small.folder / "search/report.html").read_text()
    assert "unfinished" in page and "<svg" in page and "0.01" in page


def test_an_archive_gives_each_split_its_own_arrays(project):
    arrays = {"x": np.zeros((8, 2)), "y": np.arange(8) % 2, "x_test": np.ones((4, 2)), "y_test": np.arange(4) % 2}
    np.savez_compressed(project.folder / "data.npz", **arrays)
    source = {"type": "npy", "inputs": "data.npz", "targets": "data.npz"}
    config = {
        "model": {"type": "linear", "out_features": "auto"},
        "data": {"train": source, "test": source},
        "optimizer": {"type": "sgd"},
        "train": {"epochs": 1, "batch_size": 4},
    }
    assert project.train(config)["test"]["samples"] == 4
    assert "name one, as in data.npz:" in project.refusal(config, "data.val=${data.train}")


def test_a_sweep_leaves_a_file_of_the_users_alone(small):
    (small.folder / "mine").mkdir()
    (small.folder / "mine/folds.csv").write_text("id,fold")
    small.run("sweep", "--config", "config.yaml", "output_dir=mine", "--grid", "seed=1,2", status=2)
    assert (small.folder / "mine/folds.csv").read_text() == "id,fold"
