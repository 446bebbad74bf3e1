"""Each family against Transformers, and the folders that go between them."""

import json
import shutil

import hf_models as m
import numpy as np
import onnxruntime
import pytest
import torch
import transformers as hf
from conftest import ROOT, downloaded
from exported_check import update_errors
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn.functional import cross_entropy

LABELS = torch.arange(16) % 3


class Job:
    """A model, 16 samples for it, and Transformers' loss on them."""

    def __init__(self, project, family, classifies=False, path=None, **changes):
        self.project, self.family, self.path = project, family, path or project.folder / "base"
        self.auto_class = m.auto_class(family, classifies)
        if path is None:
            self.model = m.write_model(self.path, family, classifies=classifies, **changes)
        self.config = m.config_for(self.path, samples=16, max_length=64)
        self.is_language = self.auto_class is hf.AutoModelForCausalLM
        if family in m.VISION:
            self.images = torch.randn(16, 3, 12, 12)
            np.save(project.folder / "x.npy", self.images.numpy())
            np.save(project.folder / "y.npy", LABELS.numpy())
            self.config["data"]["train"] = {"type": "npy", "inputs": "x.npy", "targets": "y.npy"}
            self.config["train"]["batch_size"] = 4
            return
        self.tokenizer = hf.PreTrainedTokenizerFast.from_pretrained(self.path)
        self.rows = [{"text": text, "label": int(label)} for text, label in zip(m.sentences(16), LABELS, strict=True)]
        if family == "bert":
            self.rows[3]["text_pair"] = "a second text"
        m.write_rows(project.folder / "rows.jsonl", self.rows)

    def loss(self, model):
        if self.family in m.VISION:
            return cross_entropy(torch.cat([model(x.to(model.dtype)).logits for x in self.images.split(4)]), LABELS)
        if self.is_language:
            return m.language_loss(model, m.whole_texts(self.tokenizer, [row["text"] for row in self.rows]))
        return cross_entropy(m.class_logits(model, self.tokenizer, self.rows), LABELS)

    def exported(self):
        self.project.run("export", "run", "--output", "tuned/")
        model, report = self.auto_class.from_pretrained(self.project.folder / "tuned", output_loading_info=True)
        assert not any(report.values())
        return model

    def check_update(self, expected, *arguments):
        loss, norm, stepped = expected
        row = self.project.train(self.config, *arguments)["train"]
        assert (row["loss"], row["grad_norm"]) == (pytest.approx(loss, rel=1e-5), pytest.approx(norm, rel=1e-4))
        tuned = self.exported()
        assert max(update_errors(self.model.state_dict(), stepped.state_dict(), tuned.state_dict()).values()) < 1e-3
        return tuned

    def check_logits(self, model):
        if self.family in m.VISION:
            return m.assert_close(self.project.predict("x.npy"), model(self.images).logits)
        tokenizer = hf.AutoTokenizer.from_pretrained(self.project.folder / "tuned")
        ours = m.predicted_logits(self.project, self.rows[:5])
        if not self.is_language:
            return m.assert_close(ours, m.class_logits(model, tokenizer, self.rows[:5]))
        for logits, row in zip(ours, self.rows, strict=False):
            theirs = model(**tokenizer(row["text"], return_tensors="pt")).logits[0]
            m.assert_close(logits[: len(theirs)], theirs)


@pytest.mark.parametrize(
    ("family", "classifies"), [*((family, False) for family in m.CONFIGS), ("gpt2", True), ("qwen3", True)]
)
def test_an_update_is_transformers_on_any_ranks_packed_or_not(project, family, classifies):
    job = Job(project, family, classifies)
    expected = m.sgd_step(job.model, job.loss, 0.1)
    for packing in [[]] if family in m.VISION else [[], ["data.train.packing=true"]]:
        for ranks in (4, 2, 1):
            tuned = job.check_update(expected, "--ranks", ranks, *packing)
        job.check_logits(tuned)
    assert (
        load_file(project.folder / "tuned/model.safetensors").keys() == load_file(job.path / "model.safetensors").keys()
    )


@pytest.mark.parametrize("family", ["qwen3", "gpt2", "bert"])
def test_an_update_is_transformers_on_the_emulated_gpu(emulated_gpu, family):
    job = Job(emulated_gpu, family)
    expected = m.sgd_step(job.model, job.loss, 0.1)
    for arguments in (["--ranks", 2], ["data.train.packing=true"]):
        job.check_update(expected, "device=cuda", *arguments)


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("gpt2", {"tie_word_embeddings": False, "n_inner": 20, "scale_attn_by_inverse_layer_idx": True}),
        ("gpt2", {"scale_attn_weights": False, "activation_function": "relu"}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 8, "hidden_act": "gelu_pytorch_tanh"}),
        ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 3.0, "rope_theta": 50.0}}),
        (
            "llama",
            {
                "rope_parameters": {"rope_type": "llama3", "rope_theta": 20.0, "factor": 8.0}
                | {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
            },
        ),
        ("vit", {"qkv_bias": False, "patch_size": [4, 6]}),
        ("resnet", {"layer_type": "basic", "downsample_in_first_stage": True, "hidden_act": "silu"}),
        ("resnet", {"downsample_in_bottleneck": True}),
    ],
)
def test_the_keys_of_config_json(project, family, changes):
    job = Job(project, family, **changes)
    job.check_logits(job.check_update(m.sgd_step(job.model, job.loss, 0.1)))


@pytest.mark.parametrize("family", list(m.CONFIGS))
def test_a_model_from_scratch_opens_in_transformers(project, family):
    job = Job(project, family)
    keys = {
        key: value for key, value in m.CONFIGS[family].items() if not key.endswith("_token_id") and key != "vocab_size"
    }
    classes = {} if job.is_language else {"num_classes": 3}
    job.config["model"] = {"type": family, **keys, **classes}
    if family not in m.VISION:
        job.config["tokenizer"] = "bytes"
    project.train(job.config, "optimizer.lr=0")
    tuned = job.exported()
    job.check_logits(tuned)
    assert getattr(tuned.config, "vocab_size", 257) == 257
    fresh = job.auto_class.from_config(tuned.config).state_dict()
    for name, tensor in tuned.named_parameters():
        assert tensor.std().item() == pytest.approx(fresh[name].std().item(), rel=0.3 if tensor.numel() > 99 else 3)


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(json.dumps({key: value for key, value in config.items() if value != "gone"}))


def test_rope_theta_counts_wherever_it_stands(project):
    job = Job(project, "llama", rope_parameters={"rope_type": "default", "rope_theta": 30.0})
    nested = project.train(job.config)["train"]["loss"]
    other = project.train(job.config, "model.config={rope_theta: 10000}")["train"]["loss"]
    edit_config(job.path, rope_parameters="gone", rope_theta=30, rope_scaling=None)
    assert project.train(job.config)["train"]["loss"] == nested == pytest.approx(job.loss(job.model).item(), rel=1e-5)
    edit_config(job.path, rope_theta="gone")
    assert project.train(job.config)["train"]["loss"] == other != nested


@pytest.mark.parametrize(
    ("changes", "overrides", "message"),
    [
        ({"rope_parameters": {"rope_type": "yarn", "factor": 2}}, [], 'rope_type: unknown value "yarn"'),
        ({"rope_scaling": {"type": "dynamic", "factor": 2}}, [], 'type: unknown value "dynamic"'),
        ({"use_sliding_window": True}, [], "use_sliding_window is true"),
        ({"quantization_config": {"bits": 4}}, [], "quantization_config"),
        ({"hidden_act": "mish"}, [], 'unknown value "mish"'),
        ({"model_type": "mamba"}, [], '"mamba" is not supported'),
        ({"intermediate_size": 41}, [], "is 40x24 in"),
        ({}, ["model.config={attention_dropuot: 0}"], "did you mean attention_dropout?"),
        ({}, ["data.train.max_length=129"], "has positions for 128 tokens"),
        ({}, ["model.path=owner/name"], "hf://OWNER/NAME"),
    ],
)
def test_what_would_change_the_result_is_refused(project, changes, overrides, message):
    job = Job(project, "qwen2")
    edit_config(job.path, **changes)
    assert message in project.refusal(job.config, *overrides)


def test_shards_and_old_names_load_and_leftovers_are_reported(project):
    job = Job(project, "bert")
    expected = project.train(job.config)["train"]
    tensors = load_file(job.path / "model.safetensors")
    (job.path / "model.safetensors").unlink()
    job.model.save_pretrained(job.path, max_shard_size="20KB")
    assert len(list(job.path.glob("model-*.safetensors"))) > 2
    assert project.train(job.config)["train"] == expected
    old = {
        name.removeprefix("bert.").replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in tensors.items()
    }
    extra = {"embeddings.position_ids": torch.arange(128), "encoder.layer.0.gamma": torch.ones(2)}
    save_file(old | extra, job.path / "model.safetensors")
    assert project.train(job.config)["train"] == expected
    assert f"unused in {job.path}: bert.encoder.layer.0.gamma\n" in project.log()


def test_a_head_that_does_not_fit_is_new_and_gets_the_class_names(project):
    job = Job(project, "distilbert")
    m.write_rows(project.folder / "rows.jsonl", [row | {"label": "ab"[row["label"] % 2]} for row in job.rows])
    project.train(job.config, "model.num_classes=2", "optimizer.lr=0")
    assert "start fresh: classifier.weight, classifier.bias\n" in project.log()
    tuned = job.exported()
    assert tuned.config.id2label == {0: "a", 1: "b"}
    assert torch.equal(tuned.pre_classifier.weight, job.model.pre_classifier.weight)
    project.run("predict", "run", "rows.jsonl", "--output", "out.csv")
    assert (project.folder / "out.csv").read_text().splitlines()[2].startswith("rows.jsonl:2,")


def test_a_head_keeps_the_order_of_the_classes_that_it_knows(project):
    names = ["entailment", "neutral", "contradiction"]
    job = Job(project, "distilbert", id2label=dict(enumerate(names)))
    m.write_rows(project.folder / "rows.jsonl", [row | {"label": names[row["label"]].title()} for row in job.rows])
    assert project.train(job.config)["train"]["loss"] == pytest.approx(job.loss(job.model).item(), rel=1e-5)
    assert job.exported().config.id2label == dict(enumerate(names))


@pytest.mark.parametrize(
    ("family", "changes"), [("qwen2", {"num_hidden_layers": 1}), ("resnet", {"depths": [1], "hidden_sizes": [16]})]
)
def test_a_model_that_is_cut_short_opens_in_transformers(project, family, changes):
    job = Job(project, family)
    job.config["model"]["config"] = changes
    project.train(job.config)
    job.check_logits(job.exported())


def test_norms_are_picked_by_what_they_are(project):
    for family, expected in [("gpt2", ("ln_1", "ln_2", "ln_f")), ("qwen3", ("layernorm", "_norm", ".norm"))]:
        job = Job(project, family)
        project.train(job.config, "optimizer.param_groups=[{kind: norm, frozen: true}]")
        start = job.model.state_dict()
        for name, tensor in job.exported().state_dict().items():
            assert torch.equal(tensor, start[name]) == name.rsplit(".", 1)[0].endswith(expected)


def test_a_tied_head_has_one_state_and_one_decay(project):
    job = Job(project, "gpt2")
    job.config["optimizer"] = {"type": "adamw", "lr": 0.01, "weight_decay": 2, "eps": 1e-3}
    project.train(job.config, "train.steps=2", "train.clip_grad_norm=0.1")
    assert not [name for name in m.tensors_in(project) if "lm_head" in name]
    optimizer = torch.optim.AdamW(job.model.parameters(), 0.01, weight_decay=2, eps=1e-3)
    for _ in range(2):
        optimizer.zero_grad()
        job.loss(job.model).backward()
        torch.nn.utils.clip_grad_norm_(job.model.parameters(), 0.1)
        optimizer.step()
    m.assert_close(job.exported().lm_head.weight, job.model.lm_head.weight, 1e-5)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_ids_are_not_rounded_in_half_precision(project, precision):
    job = Job(project, "llama", vocab_size=5000)
    ids = np.arange(4097, 4097 + 65, dtype=np.uint16)
    ids.tofile(project.folder / "ids.bin")
    job.config["data"]["train"] = {"type": "tokens", "path": "ids.bin", "max_length": 64}
    row = project.train(job.config, f"model.precision={precision}", "train.loss_scale=8")["train"]
    loss, norm, _ = m.sgd_step(job.model, lambda model: m.language_loss(model, [(ids.tolist(), range(65))]), 0)
    assert (row["loss"], row["grad_norm"]) == (pytest.approx(loss, rel=2e-3), pytest.approx(norm, rel=3e-2))


def planned_megabytes(project, model, *, length, batch):
    (project.folder / "text.txt").write_text("abc " * (length * batch))
    config = m.config_for(data="text.txt", samples=batch, batch=batch, max_length=length)
    (project.folder / "config.yaml").write_text(json.dumps(config | {"model": model, "tokenizer": "bytes"}))
    line = project.run("--config", "config.yaml", "--dry-run", "threads=2").stdout.split("memory: ")[1]
    parts = dict(part.split(" ", 1) for part in line[line.index("(") + 1 : line.index(")")].split(", "))
    sizes = [parts[purpose].split() for purpose in ("activations", "workspace")]
    return sum(float(number) * {"KiB": 2**-10, "MiB": 1, "GiB": 2**10}[unit] for number, unit in sizes)


def test_the_loss_is_computed_in_chunks(project):
    model = {"type": "gpt2", "vocab_size": 50257, "n_embd": 16, "n_layer": 1, "n_head": 1}
    all_logits = 42 * 1024 * 50257 * 4 / 2**20
    assert planned_megabytes(project, model, length=1024, batch=42) < all_logits / 40


def test_attentions_memory_grows_linearly(project):
    model = {"type": "llama", **m.LLAMA, "hidden_size": 128, "max_position_embeddings": 4096, "attention_dropout": 0.1}
    sizes = [planned_megabytes(project, model, length=length, batch=4) for length in (512, 1024, 2048, 4096)]
    print("MiB of activations and workspace at 512, 1024, 2048 and 4096 tokens:", sizes)
    per_token = np.diff(sizes) / [512, 1024, 2048]
    assert per_token.max() < 1.1 * per_token.min()


@pytest.mark.parametrize("family", list(m.CONFIGS))
def test_onnx_gives_the_same_logits(project, family):
    job = Job(project, family)
    project.train(job.config, "train.steps=2", *([] if family == "resnet" else ["model.lora={}"]))
    project.run("export", "run", "--output", "model.onnx")
    session = onnxruntime.InferenceSession(project.folder / "model.onnx")
    if family in m.VISION:
        inputs = {"input": job.images[:5]}
    else:
        length = session.get_inputs()[0].shape[1]
        ids = torch.randint(256, (5, length))
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "position_ids": ids * 0 + torch.arange(length)}
        inputs |= {"token_type_ids": ids % 2} if family == "bert" else {}
    tuned = job.exported()
    theirs = tuned(job.images[:5]) if family in m.VISION else tuned(**inputs)
    m.assert_close(session.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})[0], theirs.logits)


def test_a_folder_that_is_not_ours_is_not_replaced(project):
    job = Job(project, "gpt2")
    project.train(job.config)
    assert "started from" in project.run("export", "run", "--output", "base/", status=2).stderr
    job.model.save_pretrained(project.folder / "other")
    for folder, name in [("copy", "model.safetensors"), ("own", "chat_template.jinja")]:
        (project.folder / folder).mkdir()
        shutil.copy(project.folder / "run/checkpoints/last.safetensors", project.folder / folder / name)
    for folder in ("other", "copy", "own"):
        assert "no earlier export" in project.run("export", "run", "--output", folder, status=2).stderr


REAL_DROPOUT = {
    "gpt2": {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0},
    "llama": {},
    "bert": m.NO_DROPOUT,
    "distilbert": {"dropout": 0, "attention_dropout": 0, "seq_classif_dropout": 0},
}


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("gpt2", "distilbert/distilgpt2"),
        ("distilbert", "distilbert/distilbert-base-uncased"),
        pytest.param("gpt2", "openai-community/gpt2", marks=pytest.mark.slow),
        pytest.param("llama", "HuggingFaceTB/SmolLM2-135M-Instruct", marks=pytest.mark.slow),
        pytest.param("bert", "google-bert/bert-base-uncased", marks=pytest.mark.slow),
    ],
)
def test_a_real_text_model_takes_transformers_update(project, family, name):
    folder = downloaded(name, "config.json", "tok*.json", "model.safetensors")
    job = Job(project, family, path=folder)
    job.tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    job.rows = [row | {"text": row["text"].replace("42", "two")} for row in job.rows]
    m.write_rows(project.folder / "rows.jsonl", job.rows)
    classes = {} if job.is_language else {"num_classes": 3}
    job.config["model"] = {"type": "pretrained", "path": f"hf://{name}", "config": REAL_DROPOUT[family], **classes}
    job.config["optimizer"]["lr"] = 0
    project.train(job.config)
    # Masked-language heads are left over, and nothing else is.
    assert ("unused in" in project.log()) == (family in m.ENCODERS)
    job.model = job.exported()
    original = job.auto_class.from_pretrained(folder, dtype=torch.float32, num_labels=3).state_dict()
    for key, tensor in job.model.state_dict().items():
        assert "classifier" in key or torch.equal(tensor, original[key])
    expected = m.sgd_step(job.model, job.loss, 0.1)
    job.check_logits(job.check_update(expected, "optimizer.lr=0.1", "--ranks", 2, "data.train.packing=true"))


@pytest.mark.parametrize(
    "name", ["microsoft/resnet-50", pytest.param("google/vit-base-patch16-224", marks=pytest.mark.slow)]
)
def test_a_real_vision_model_gets_its_own_preprocessing(project, photographs, name):
    folder = downloaded(name, "*config.json", "model.safetensors")
    (project.folder / "list.csv").write_text("path,label\n" + "".join(f"{file},1\n" for file in photographs))
    config = m.config_for(f"hf://{name}", samples=4, batch=4, lr=0)
    config["data"]["train"] = {"type": "image_list", "path": "list.csv"}
    project.train(config, "optimizer.param_groups=[{kind: norm, frozen: true}]")
    project.run("export", "run", "--output", "tuned/")
    ours = project.predict(*photographs)
    for source in (folder, project.folder / "tuned"):
        model = hf.AutoModelForImageClassification.from_pretrained(source)
        pixels = hf.AutoImageProcessor.from_pretrained(source)(
            [Image.open(file) for file in photographs], return_tensors="pt"
        )
        # Transformers rounds the resized image to bytes, and we do not.
        m.assert_close(ours, model(**pixels).logits, 0.03)
        assert model.config.id2label[int(ours[1].argmax())] == "espresso"


@pytest.mark.parametrize("name", ["text_classifier", "finetune_vit"])
def test_the_shipped_configs_train_small_stand_ins(project, name):
    job = Job(project, "vit" if "vit" in name else "distilbert")
    config = {"extends": ROOT / "configs" / f"{name}.yaml", "model": {"path": "base", "num_classes": 3}}
    config["data"] = {"train": job.config["data"]["train"]}
    assert project.train(config, "train.epochs=2")["step"] == 2
