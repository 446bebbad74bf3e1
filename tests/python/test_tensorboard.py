import json
import shutil
from collections import defaultdict

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def reader_of(run):
    return EventAccumulator(str(run / "tensorboard"), size_guidance={"scalars": 0})


def check_same(run, reader=None):
    expected = defaultdict(list)
    for row in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()):
        split, step = row.pop("split"), row.pop("step")
        row |= {f"group_lr/{group}": lr for group, lr in row.pop("group_lr", {}).items()}
        for key in row.keys() - {"samples", "skipped"} - (set() if split == "train" else {"epoch"}):
            expected[f"{split}/{key}"].append((step, np.float32(np.nan if row[key] is None else row[key])))
    reader = (reader or reader_of(run)).Reload()
    found = {tag: [(event.step, event.value) for event in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}
    assert {"train/loss", "train/grad_norm", "train/lr"} <= found.keys()
    np.testing.assert_equal({tag: events for tag, events in found.items() if events}, dict(expected))


def test_a_live_reader_follows_a_resume_from_an_earlier_checkpoint(small):
    run = small.folder / "run"
    small.run("--config", "config.yaml", "--ranks", 2)
    live = reader_of(run)
    check_same(run, live)
    first_time = live.Scalars("val/accuracy")[0].wall_time
    small.run("--resume", run / "checkpoints/step-00000010.safetensors", "optimizer.lr=0.1", "train.epochs=2")
    check_same(run)
    check_same(run, live)
    assert live.Scalars("val/accuracy")[0].wall_time == first_time


def test_forks_overwrites_and_divergence(small):
    small.run("--config", "config.yaml")
    small.run("--resume", "run/checkpoints/step-00000020.safetensors", "output_dir=fork", "optimizer.lr=0.1")
    check_same(small.folder / "fork")
    check_same(small.folder / "run")
    small.run("--config", "config.yaml", "--overwrite", "optimizer.lr=3e37", "optimizer.weight_decay=1", status=3)
    check_same(small.folder / "run")


def test_events_that_a_crash_lost_come_back(small):
    run = small.folder / "run"
    small.run("--config", "config.yaml")
    (events,) = (run / "tensorboard").iterdir()
    events.write_bytes(events.read_bytes()[:777] + bytes(100))
    small.run("--resume", run, "train.epochs=4")
    check_same(run)
    shutil.rmtree(run / "tensorboard")
    small.run("--resume", run, "train.epochs=5")
    check_same(run)
