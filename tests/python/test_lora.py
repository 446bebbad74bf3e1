"""LoRA against PEFT."""

import json
import shutil

import hf_models as m
import numpy as np
import peft
import pytest
import torch
from conftest import downloaded
from exported_check import export, update_errors
from safetensors.torch import load_file, save_file
from test_transformers import Job
from torch import nn


def with_adapter(job, folder="adapter", **options):
    job.project.run("export", "run", "--output", f"{folder}/", "--adapter")
    base = job.auto_class.from_pretrained(job.path, **options)
    return peft.PeftModel.from_pretrained(base, job.project.folder / folder, is_trainable=True).eval()


@pytest.mark.parametrize(
    ("family", "lora"),
    [
        *((family, {}) for family in ("gpt2", "qwen3", "bert", "distilbert", "vit")),
        ("gpt2", {"target_modules": ["attn.c_proj"], "r": 4, "lora_alpha": 12}),
        ("vit", {"target_modules": "all-linear"}),
        ("llama", {"target_modules": "all-linear", "r": 4, "lora_alpha": 12, "use_rslora": True}),
        ("llama", {"target_modules": r".*\.1\..*(k|up)_proj", "modules_to_save": ["norm"]}),
        ("llama", {"target_modules": ["lm_head"]}),
        ("llama", {"target_modules": ["embed_tokens"]}),
        ("llama", {"modules_to_save": ["lm_head"]}),
    ],
)
def test_an_update_is_pefts_and_exports_keep_the_logits(project, family, lora):
    job = Job(project, family)
    job.config["model"]["lora"] = lora
    # After one update neither factor is zero.
    project.train(job.config, "optimizer.lr=0.5")
    start = with_adapter(job)
    loss, norm, stepped = m.sgd_step(start, job.loss, 0.5)
    row = json.loads(project.run("--resume", "run", "train.steps=2", "--ranks", 2).stdout)["train"]
    assert (row["loss"], row["grad_norm"]) == (pytest.approx(loss, rel=1e-5), pytest.approx(norm, rel=1e-4))
    tuned = with_adapter(job)
    assert max(update_errors(start.state_dict(), stepped.state_dict(), tuned.state_dict()).values()) < 1e-3
    job.check_logits(job.exported())
    job.check_logits(tuned)

    # PEFT has no default modules for these two.
    if family not in ("vit", "distilbert"):
        config = peft.LoraConfig(task_type=start.peft_config["default"].task_type, **lora)
        theirs = peft.get_peft_model(job.model, config)
        assert theirs.get_nb_trainable_parameters()[0] == tuned.get_nb_trainable_parameters()[0]


def test_lora_that_would_adapt_nothing_is_refused(project):
    assert "no linear layer to adapt" in project.refusal(Job(project, "resnet").config, "model.lora={}")


def test_a_group_cannot_thaw_the_base(project):
    project.train(Job(project, "gpt2").config, "model.lora={}", "optimizer.param_groups=[{kind: norm, frozen: false}]")
    assert "unless lora.modules_to_save names them: transformer.h.0.ln_1.weight" in project.log()


@pytest.mark.parametrize(("use_rslora", "scale"), [(False, 3), (True, 6)])
def test_the_scale(project, use_rslora, scale):
    job = Job(project, "gpt2")
    job.config["model"]["lora"] = {
        "target_modules": ["attn.c_proj"],
        "r": 4,
        "lora_alpha": 12,
        "use_rslora": use_rslora,
    }
    project.train(job.config, "optimizer.lr=1")
    module, tensors = "transformer.h.0.attn.c_proj", m.tensors_in(project)
    product = tensors[f"model.{module}.lora_B.weight"] @ tensors[f"model.{module}.lora_A.weight"]
    change = job.exported().get_submodule(module).weight - job.model.get_submodule(module).weight
    m.assert_close(change, scale * product.T, 1e-3)
    assert with_adapter(job).base_model.model.get_submodule(module).scaling["default"] == scale


def test_the_adapter_of_a_classifier_holds_its_new_head(project):
    job = Job(project, "qwen2", classifies=True)
    shutil.rmtree(job.path)
    m.write_model(job.path, "qwen2", pad_token_id=256)
    project.train(job.config, "model.lora={}", "model.num_classes=3", "train.steps=2")
    job.exported()
    job.check_logits(with_adapter(job, num_labels=3))


def test_frozen_weights_in_bf16(project):
    job = Job(project, "llama")
    row = project.train(job.config, "model.lora={}", "model.dtype=bf16")["train"]
    for tensor in job.model.parameters():
        tensor.data = tensor.data.bfloat16().float()
    assert row["loss"] == pytest.approx(job.loss(job.model).item(), rel=1e-5)
    job.check_logits(job.exported())


def test_a_checkpoint_names_its_base_and_refuses_another(project):
    job = Job(project, "llama")
    job.config["model"]["lora"] = {"lora_dropout": 0.3}
    arguments = ["train.reproducible=true", "threads=1", "train.ema_decay=0.5", "model.config={attention_dropout: 0.2}"]
    project.train(job.config, "train.steps=4", *arguments)
    unbroken = m.tensors_in(project)
    assert all(".lora_" in name for name in unbroken)
    project.train(job.config, "train.steps=2", *arguments)
    moved = job.path.rename(project.folder / "moved")
    assert str(job.path) in project.run("--resume", "run", "train.steps=4", status=2).stderr
    project.run("--resume", "run", "train.steps=4", "model.path=moved", "--ranks", 2)
    assert all(torch.equal(tensor, unbroken[name]) for name, tensor in m.tensors_in(project).items())

    tensors = load_file(moved / "model.safetensors")
    tensors["model.norm.weight"][0] += 1e-3
    save_file(tensors, moved / "model.safetensors")
    for command in (
        ["--resume", "run", "train.steps=5"],
        ["generate", "run", "--prompt", "a"],
        ["export", "run", "-o", "x/"],
    ):
        assert (
            "is not the model that these adapters were trained on: its digest" in project.run(*command, status=2).stderr
        )


def test_a_checkpoint_of_smollm2_is_small(project):
    downloaded("HuggingFaceTB/SmolLM2-135M-Instruct", "config.json", "model.safetensors")
    m.write_rows(project.folder / "rows.jsonl", [{"text": "Hello there"}])
    config = m.config_for("hf://HuggingFaceTB/SmolLM2-135M-Instruct", samples=1, batch=1)
    project.train(config, "model.lora={r: 8}", "optimizer={type: adamw}")
    size = next((project.folder / "run/checkpoints").glob("step*")).stat().st_size
    print(f"a LoRA checkpoint of SmolLM2-135M has {size / 1e6:.1f} MB")
    assert size < 20e6


class Perceptron(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.dropout, self.head = nn.Linear(6, 10), nn.Dropout(0.0), nn.Linear(10, 3)

    def forward(self, x):
        return self.head(self.dropout(self.hidden(x).relu()))


@pytest.mark.parametrize("kind", ["exported", "layers"])
def test_lora_on_any_layer(project, kind):
    torch.manual_seed(0)
    model, x = Perceptron(), torch.randn(8, 6)
    np.save(project.folder / "x.npy", x.numpy())
    np.save(project.folder / "y.npy", np.arange(8) % 3)
    export(model, [x], project.folder / "net.pt2")
    layers = [{"type": "linear", "name": "hidden", "out_features": 10}, {"type": "relu"}]
    layers += [{"type": "linear", "name": "head", "out_features": 3}]
    config = m.config_for()
    config["data"]["train"] = {"type": "npy", "inputs": "x.npy", "targets": "y.npy"}
    config["model"] = (
        {"type": "exported", "path": "net.pt2"} if kind == "exported" else {"layers": layers, "weights": "net.pt2"}
    )
    project.train(config, "model.lora={target_modules: [hidden], modules_to_save: [head]}", "train.steps=3")
    assert torch.equal(m.tensors_in(project)["model.hidden.weight"], model.hidden.weight)
    ours = project.predict("x.npy")
    project.run("export", "run", "--output", "merged.safetensors")
    merged = Perceptron()
    merged.load_state_dict(load_file(project.folder / "merged.safetensors"), strict=True)
    assert not torch.equal(merged.hidden.weight, model.hidden.weight)
    m.assert_close(ours, merged(x))
    project.run("export", "run", "--output", "adapter/", "--adapter")
    m.assert_close(ours, peft.PeftModel.from_pretrained(model, project.folder / "adapter")(x))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.lora={target_modules: [q_proj, v_porj]}", "did you mean v_proj?"),
        ("model.lora={modules_to_save: [embed_token]}", "did you mean embed_tokens?"),
        ("model.dtype=bf16", "set precision"),
    ],
)
def test_mistakes_are_named(project, override, message):
    assert message in project.refusal(Job(project, "llama").config, override)
