"""Models from torch.export: small forms of well-known networks against PyTorch, and the rest of a run with them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from conftest import TRAINER
from exported_check import Check, RefusedError, export, without_dropout
from safetensors.torch import load_file
from torch import nn
from torchvision.models.efficientnet import MBConvConfig
from torchvision.models.mobilenetv3 import InvertedResidualConfig

CLASSES = 3


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(inputs, outputs):
            return nn.Sequential(
                nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
            )

        self.down, self.middle, self.joined = block(3, 4), block(4, 8), block(8, 4)
        self.up = nn.ConvTranspose2d(8, 4, 2, 2)
        self.head = nn.Conv2d(4, CLASSES, 1)

    def forward(self, x):
        skip = self.down(x)
        x = self.up(self.middle(nn.functional.max_pool2d(skip, 2)))
        return self.head(self.joined(torch.cat([skip, x], 1)))


class Dice(nn.Module):
    def forward(self, outputs, targets):
        chances = outputs.softmax(1)
        truth = nn.functional.one_hot(targets, CLASSES).permute(0, 3, 1, 2).to(chances.dtype)
        overlap = (chances * truth).sum((2, 3))
        return (1 - (2 * overlap + 1) / ((chances + truth).sum((2, 3)) + 1)).mean(1)


class LstmClassifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(20, 6, padding_idx=0)
        self.lstm = nn.LSTM(6, 5, batch_first=True)
        self.head = nn.Linear(5, CLASSES)

    def forward(self, ids):
        return self.head(self.lstm(self.words(ids))[1][0][-1])


def mobilenet():
    blocks = [(8, 3, 8, 8, True, "RE", 2), (8, 5, 16, 8, True, "HS", 1)]
    return torchvision.models.MobileNetV3([InvertedResidualConfig(*row, 1, 1) for row in blocks], 16, CLASSES)


def efficientnet():
    blocks = [MBConvConfig(1, 3, 1, 8, 8, 1), MBConvConfig(4, 5, 2, 8, 16, 2)]
    return torchvision.models.EfficientNet(blocks, 0, num_classes=CLASSES)


def bert():
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    config = transformers.BertConfig(vocab_size=20, num_labels=CLASSES, initializer_range=0.3, **sizes)
    return transformers.BertForSequenceClassification(config)


def images(size):
    return lambda: {"x": torch.randn(8, 3, size, size)}


def padded_text():
    mask = (torch.arange(7) < torch.randint(2, 8, (8, 1))).long()
    return {"input_ids": torch.randint(1, 20, (8, 7)) * mask, "attention_mask": mask}


NETWORKS = {
    "mobilenet": (mobilenet, images(32)),
    "shufflenet": (lambda: torchvision.models.ShuffleNetV2([2, 1, 1], [8, 8, 16, 32, 32], CLASSES), images(64)),
    "efficientnet": (efficientnet, images(32)),
    "densenet": (lambda: torchvision.models.DenseNet(4, (2, 2), 8, 2, num_classes=CLASSES), images(32)),
    "swin": (lambda: torchvision.models.SwinTransformer([4, 4], 8, [2, 2], [2, 2], [4, 4], num_classes=3), images(40)),
    "convnext": (
        lambda: timm.create_model("convnext_atto", depths=(1, 1, 1, 1), dims=(8, 8, 16, 16), ls_init_value=0.5),
        images(32),
    ),
    "vit": (lambda: timm.create_model("vit_tiny_patch16_224", img_size=32, depth=2, embed_dim=12), images(32)),
    "unet": (UNet, images(8)),
    "bert": (bert, padded_text),
    "lstm": (LstmClassifier, lambda: {"ids": torch.randint(20, (8, 7))}),
}


def check_network(folder, name, trainer=Path(TRAINER), overrides=()):
    torch.manual_seed(0)
    make_model, make_inputs = NETWORKS[name]
    check = Check(trainer, folder, without_dropout(make_model().train()), make_inputs())
    if name == "unet":
        errors = check.compare(torch.randint(CLASSES, (8, 8, 8)), Dice(), *overrides)
    else:
        errors = check.compare(torch.randn(check.outputs_of(check.model).shape), None, *overrides)
    assert max(errors.loss, errors.outputs) < 1e-5
    assert errors.update < 1e-3


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_pytorchs(tmp_path, name):
    check_network(tmp_path, name)


@pytest.mark.parametrize("name", ["unet", "vit", "bert"])
def test_a_network_is_pytorchs_on_the_emulated_gpu(emulated_gpu, name):
    check_network(emulated_gpu.folder, name, emulated_gpu.binary, ["device=cuda"])


@pytest.mark.parametrize("name", NETWORKS)
def test_sharding_and_recomputing_a_network_changes_no_bit(tmp_path, name):
    torch.manual_seed(0)
    make_model, make_inputs = NETWORKS[name]
    check = Check(Path(TRAINER), tmp_path, make_model().train(), make_inputs())
    settings = ["optimizer.lr=1e-3", "train.steps=2", "train.reproducible=true", "threads=1"]
    check.train(torch.randn(check.outputs_of(check.model).shape), {"type": "mse"}, *settings)
    # The third rank has no micro-batch.
    savings = ["--ranks", "3", "distributed.shard=parameters", "train.gradient_checkpointing=true"]
    check.run("--config", "config.yaml", "output_dir=lean", *settings, *savings)
    plain, lean = (load_file(tmp_path / run / "checkpoints" / "last.safetensors") for run in ("run", "lean"))
    torch.testing.assert_close(lean, plain, rtol=0, atol=0)


class Small(nn.Module):
    """It has a little of everything: random layers, a tied weight, a fixed bias and two results."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout2d(0.2))
        self.depth = torchvision.ops.StochasticDepth(0.3, "row")
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)
        self.second.weight = self.first.weight
        self.second.bias.requires_grad = False
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(4, CLASSES))

    def forward(self, x):
        pooled = self.features(x).mean((2, 3))
        pooled = pooled + self.depth(self.second(self.first(pooled)))
        return {"logits": self.head(pooled), "pooled": pooled}


@pytest.fixture(scope="module")
def small_archive(tmp_path_factory):
    torch.manual_seed(0)
    model = Small()
    file = tmp_path_factory.mktemp("archive") / "net.pt2"
    export(model, [torch.randn(2, 3, 6, 6)], file)
    return model, file


@pytest.fixture
def exported(project, small_archive):
    project.model, file = small_archive
    shutil.copy(file, project.folder)
    source = {"type": "synthetic", "shape": [3, 6, 6], "size": 36, "classes": CLASSES}
    config = {
        "output_dir": "run",
        "threads": 1,
        "model": {"type": "exported", "path": "net.pt2"},
        "data": {"train": source, "val": source},
        "optimizer": {"type": "adamw", "lr": 0.01},
        "train": {"epochs": 2, "batch_size": 4, "global_batch_size": 8, "reproducible": True, "ema_decay": 0.5},
    }
    (project.folder / "config.yaml").write_text(json.dumps(config))
    return project


def tensors_of(project, *arguments):
    project.run("--config", "config.yaml", "--overwrite", *arguments)
    return load_file(project.folder / "run" / "checkpoints" / "last.safetensors")


def test_a_run_resumes_to_the_bit_on_other_ranks_without_its_archive(exported):
    unbroken = tensors_of(exported, "--ranks", 3)
    exported.run("--config", "config.yaml", "--overwrite", "--pause-after", 1, status=75)
    (exported.folder / "net.pt2").unlink()
    exported.run("--config", "config.yaml", "--resume", "auto", "--ranks", 2, "distributed.shard=parameters")
    resumed = load_file(exported.folder / "run" / "checkpoints" / "last.safetensors")
    assert resumed.keys() == unbroken.keys()
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)

    exported.run("eval", "run")
    exported.run("export", "run", "--output", "m.safetensors")
    tuned = Small()
    tuned.load_state_dict(load_file(exported.folder / "m.safetensors"), strict=True)
    inputs = torch.randn(5, 3, 6, 6)
    np.testing.assert_allclose(exported.predict_array(inputs), tuned.eval()(inputs)["logits"].detach(), atol=1e-5)


def test_tied_tensors_stay_tied_and_fixed_ones_stay_fixed(exported):
    tensors = tensors_of(exported)
    start = exported.model.state_dict()
    assert torch.equal(tensors["model.first.weight"], tensors["model.second.weight"])
    assert not torch.equal(tensors["model.first.weight"], start["first.weight"])
    assert torch.equal(tensors["model.second.bias"], start["second.bias"])
    assert tensors["model.features.1.num_batches_tracked"] == 18


class CausalAttention(nn.Linear):
    def __init__(self):
        super().__init__(4, 4)
        self.register_buffer("mask", torch.full((5, 5), -torch.inf).triu(1))
        self.register_buffer("limit", torch.tensor(torch.inf))

    def forward(self, x):
        x = super().forward(x).clamp(-self.limit, self.limit)
        return (x @ x.mT + self.mask).softmax(-1) @ x


def test_buffers_may_hold_infinities(tmp_path):
    torch.manual_seed(0)
    check = Check(Path(TRAINER), tmp_path, CausalAttention(), {"input": torch.randn(8, 5, 4)})
    errors = check.compare(torch.randn(8, 5, 4), None, "train.ema_decay=0")
    assert max(errors.loss, errors.update, errors.outputs) < 1e-4


def test_a_buffer_with_nan_is_refused(tmp_path):
    model = CausalAttention()
    model.mask[0, 1] = torch.nan
    check = Check(Path(TRAINER), tmp_path, model, {"input": torch.randn(8, 5, 4)})
    with pytest.raises(RefusedError, match=r"mask in .*net.pt2 holds NaN"):
        check.train(torch.randn(8, 5, 4), {"type": "mse"})


def test_random_operators_follow_the_seed(exported):
    def first_loss(*overrides):
        arguments = ["train={epochs: null, steps: 1}", "data.shuffle=false", *overrides]
        return json.loads(exported.run("--config", "config.yaml", "--overwrite", *arguments).stdout)["train"]["loss"]

    assert first_loss("seed=1") == first_loss("seed=1") != first_loss("seed=2")


def test_param_groups_use_the_original_names(exported):
    groups = "optimizer.param_groups=[{kind: norm, frozen: true}, {match: head.*, lr: 0}]"
    tensors, start = tensors_of(exported, groups), exported.model.state_dict()
    for name in ("features.1.weight", "features.1.running_mean", "head.1.weight"):
        assert torch.equal(tensors[f"model.{name}"], start[name])
    assert not torch.equal(tensors["model.features.0.weight"], start["features.0.weight"])
    listing = exported.run("--config", "config.yaml", "--dry-run", "--overwrite").stdout
    assert ["features.1", "BatchNorm2d", "4x4x4x4"] in [line.split() for line in listing.splitlines()]


class RMSNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(CLASSES))

    def forward(self, x):
        return self.weight * x * x.square().mean(1, keepdim=True).rsqrt()


def test_a_norm_of_plain_arithmetic_is_of_the_kind_norm(exported):
    model = nn.Sequential(nn.Flatten(), nn.Linear(108, CLASSES), RMSNorm())
    export(model, [torch.randn(2, 3, 6, 6)], exported.folder / "net.pt2")
    tensors = tensors_of(exported, "optimizer.param_groups=[{kind: norm, frozen: true}]")
    assert torch.equal(tensors["model.2.weight"], model[2].weight)
    assert not torch.equal(tensors["model.1.weight"], model[1].weight)


def test_a_frozen_backbone_runs_as_in_evaluation_under_a_new_head(exported):
    layers = [
        {"type": "exported", "name": "body", "path": "net.pt2"},
        {"type": "linear", "name": "head", "out_features": CLASSES, "inputs": "body.pooled"},
    ]
    overrides = [f"model={json.dumps({'type': 'sequential', 'layers': layers})}", "train.ema_decay=null"]
    overrides += ["optimizer={lr: 0, param_groups: [{match: body.*, frozen: true}]}", "data.shuffle=false"]
    for split in ("train", "val"):
        overrides += [f"data.{split}={{type: npy, inputs: x.npy, targets: y.npy}}"]
    np.save(exported.folder / "x.npy", torch.randn(8, 3, 6, 6))
    np.save(exported.folder / "y.npy", torch.randint(CLASSES, (8,)))
    summary = json.loads(exported.run("--config", "config.yaml", *overrides).stdout)
    assert summary["train"]["loss"] == pytest.approx(summary["val"]["loss"], rel=1e-6)


def test_mixed_precision_and_sync_batch_norm_stay_close(exported):
    def loss_with(*overrides):
        arguments = ["train={epochs: null, steps: 1, reproducible: false}", *overrides]
        return json.loads(exported.run("--config", "config.yaml", "--overwrite", *arguments).stdout)["train"]["loss"]

    whole = loss_with("train.batch_size=8")
    assert loss_with("train.sync_batch_norm=true", "--ranks", 2) == pytest.approx(whole, rel=1e-5)
    assert whole != loss_with("train.batch_size=8", "train.precision=bf16") == pytest.approx(whole, rel=0.02)


def test_a_fixed_teacher_runs_as_in_evaluation_once_a_group_freezes_it(exported):
    export(Small().requires_grad_(False), [torch.randn(2, 3, 6, 6)], exported.folder / "teacher.pt2")
    layers = [
        {"type": "exported", "name": "teacher", "path": "teacher.pt2"},
        {"type": "exported", "name": "student", "path": "net.pt2", "inputs": "input"},
    ]
    overrides = [f"model={json.dumps({'type': 'sequential', 'layers': layers})}", "loss={type: mse, target: teacher}"]
    counter = "model.teacher.features.1.num_batches_tracked"
    assert tensors_of(exported, *overrides)[counter] == 18
    assert tensors_of(exported, *overrides, "optimizer.param_groups=[{match: teacher.*, frozen: true}]")[counter] == 0


class Distance(nn.Module):
    def forward(self, output, target):
        return (output - target.reshape(target.shape[0], -1)[:, :CLASSES]).square().mean(1)


def test_an_exported_loss_has_the_metrics_of_its_task(exported):
    def run(targets, *overrides, status=0):
        np.save(exported.folder / "x.npy", torch.randn(8, 3, 6, 6))
        np.save(exported.folder / "y.npy", targets)
        sources = [f"data.{split}={{type: npy, inputs: x.npy, targets: y.npy}}" for split in ("train", "val")]
        arguments = ["--overwrite", "loss={type: exported, path: loss.pt2}", *sources, *overrides]
        result = exported.run("--config", "config.yaml", *arguments, status=status)
        return result.stderr if status else json.loads(result.stdout)["val"]

    def export_loss(targets):
        export(Distance(), [torch.randn(2, CLASSES), targets], exported.folder / "loss.pt2")
        return targets

    assert "accuracy" in run(export_loss(torch.randint(CLASSES, (8,))))
    metrics = {"accuracy", "mae"}
    assert not metrics & run(export_loss(torch.randn(8, 2, 5))).keys()
    masks = export_loss(torch.randint(2, (8, CLASSES)))
    assert not metrics & run(masks).keys()
    assert "accuracy" in run(masks, "loss.task=binary")
    assert "mae" in run(masks, "loss.task=regression")
    assert "exported with integers" in run(masks + 0.5, status=2)


class Unsupported(nn.Module):
    def forward(self, x):
        return x.cumprod(1).sort(1)[0]


def test_what_cannot_be_trained_is_refused_with_its_cause(exported):
    def refusal(*overrides):
        return exported.run("--config", "config.yaml", *overrides, status=2).stderr

    assert "exported with x as Nx3x6x6, but gets 4x3x8x8" in refusal("data.train.shape=[3, 8, 8]")
    example = torch.randn(2, 3, 6, 6)
    export(nn.Sequential(nn.Conv2d(3, 3, 1), Unsupported()), [example], exported.folder / "net.pt2")
    assert all(part in refusal() for part in ("model.path", "aten.cumprod.default (in 1)", "aten.sort.default (in 1)"))
    listing = exported.run("inspect", "net.pt2").stdout
    assert all(part in listing for part in ("Nx3x6x6", "0.weight", "12 parameters", "aten.cumprod.default"))
    torch.export.save(torch.export.export(Small(), (example,)), exported.folder / "net.pt2")
    assert "dynamic_shapes=({0: torch.export.Dim.AUTO},)" in refusal()


def test_a_model_in_eval_mode_gets_one_warning(exported):
    export(Small().eval(), [torch.randn(2, 3, 6, 6)], exported.folder / "net.pt2")
    assert exported.run("--config", "config.yaml", "--ranks", 2).stderr.count("exported in eval mode") == 1


class Masked(nn.Linear):
    def forward(self, x):
        return super().forward((x * (torch.rand_like(x) > 0.1)).flatten(1))


def test_a_mask_from_a_uniform_draw_gets_a_warning(exported):
    export(Masked(108, CLASSES), [torch.randn(2, 3, 6, 6)], exported.folder / "net.pt2")
    assert "draws a random mask" in exported.run("--config", "config.yaml", "--dry-run").stderr
