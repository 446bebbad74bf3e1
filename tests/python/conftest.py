import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage
from huggingface_hub import hf_hub_download, snapshot_download
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]
TRAINER = str(os.environ.get("TRAINER_TEST_BINARY", ROOT / "build" / "trainer"))
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
PROBE = Path(TRAINER).parent / "tests" / "tokenizer_probe"


def downloaded(name, *patterns):
    """The folder of a model on the Hub, with those of its files."""
    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns), ignore_patterns="*/*"))
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


class Project:
    """A folder in which the real binary runs."""

    def __init__(self, folder, binary=TRAINER):
        self.folder, self.binary = folder, binary

    def run(self, *arguments, status=0):
        command = [self.binary, *map(str, arguments)]
        result = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True)
        # Text mode would turn the carriage returns that a model writes into line feeds.
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == status, result.stderr
        return result

    def train(self, config, *arguments):
        (self.folder / "config.yaml").write_text(json.dumps(config, default=str))
        return json.loads(self.run("--config", "config.yaml", "output_dir=run", "--overwrite", *arguments).stdout)

    def refusal(self, config, *arguments):
        (self.folder / "config.yaml").write_text(json.dumps(config, default=str))
        return self.run("--config", "config.yaml", "output_dir=run", "--overwrite", *arguments, status=2).stderr

    def example(self, name):
        subprocess.run([sys.executable, ROOT / "scripts/example_data.py", name], cwd=self.folder, check=True)

    def log(self):
        return (self.folder / "run" / "train.log").read_text()

    def start(self, model, shape, *, lr=0, target_shape=None, **config):
        """One update on noise. Without an lr it leaves the model as it was, running statistics included."""
        targets = {"target_shape": target_shape} if target_shape else {"classes": 2}
        frozen = [{"name": "norms", "kind": "norm", "frozen": True}] if config.pop("frozen_norms", False) else []
        data = {"train": {"type": "synthetic", "shape": shape, "size": 4, **targets}} | config.pop("data", {})
        defaults = {
            "loss": {"type": "mse" if target_shape else "cross_entropy"},
            "optimizer": {"type": "sgd", "lr": lr, "param_groups": frozen},
            "train": {"steps": 1, "batch_size": 4},
        }
        self.train({"model": model, "data": data} | defaults | config)

    def predict(self, *inputs):
        self.run("predict", "run", *inputs, "--output", "out.npy")
        return np.load(self.folder / "out.npy")

    def predict_array(self, array):
        np.save(self.folder / "in.npy", array)
        return self.predict("in.npy")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def emulated_gpu(tmp_path, monkeypatch):
    """A project whose binary has the emulated GPU."""
    emulation = Path(TRAINER).parent / "tests" / "cuda"
    if not (emulation / "emulated" / "trainer").exists():
        pytest.skip("the emulated GPU is not built")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(emulation / "driver"))
    return Project(tmp_path, emulation / "emulated" / "trainer")


@pytest.fixture(autouse=True)
def token_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TRAINER_CACHE", str(folder))
    return folder


@pytest.fixture
def small(project):
    """A project with a config.yaml of ten updates an epoch."""
    source = {"type": "synthetic", "shape": [1, 8, 8], "size": 40, "classes": 3}
    config = {
        "output_dir": "run",
        "model": {"layers": [{"type": "flatten"}, {"type": "linear", "out_features": 3}]},
        "data": {"train": source, "val": source, "test": source},
        "optimizer": {"type": "sgd", "lr": 0.01, "param_groups": [{"name": "biases", "kind": "bias", "lr_mult": 2}]},
        "train": {"epochs": 3, "batch_size": 2, "global_batch_size": 4},
        "log": {"every_steps": 2},
    }
    (project.folder / "config.yaml").write_text(json.dumps(config))
    return project


@pytest.fixture
def seen(project):
    """What reaches the model under `predict`."""
    save_file({"weight": np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1)}, project.folder / "eye.safetensors")
    model = {"type": "conv2d", "out_channels": 3, "kernel_size": 1, "bias": False, "weights": "eye.safetensors"}
    project.start(model, [3, 2, 2], target_shape=[3, 2, 2])

    def through(file, *transforms):
        return project.predict(file, f"data.train.transforms={json.dumps(transforms)}")[0]

    return through


@pytest.fixture
def photographs():
    """Those that come with scikit-image: a cat, a cup of coffee, an astronaut and a rocket."""
    return [Path(skimage.data_dir) / name for name in ("chelsea.png", "coffee.png", "astronaut.png", "rocket.jpg")]


@pytest.fixture
def pretrained():
    def download(name):
        try:
            return hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors")
        except OSError as error:
            pytest.skip(f"the weights cannot be downloaded: {error}")

    return download
