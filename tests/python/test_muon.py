"""Muon against torch.optim.Muon."""

import copy

import hf_models as m
import pytest
import torch
from exported_check import update_errors
from test_transformers import Job


def hidden_matrices(model):
    outer = ("embed", "wte", "wpe", "lm_head", "classifier")
    return {name: x for name, x in model.named_parameters() if x.ndim == 2 and not any(part in name for part in outer)}


def pytorchs_steps(job, options, dtype):
    model = copy.deepcopy(job.model).to(dtype)
    hidden = hidden_matrices(model)
    rest = [tensor for name, tensor in model.named_parameters() if name not in hidden]
    optimizers = [
        torch.optim.Muon(hidden.values(), 0.02, **options),
        torch.optim.AdamW(rest, 0.02, eps=1e-4, weight_decay=options.get("weight_decay", 0.1)),
    ]
    for _ in range(3):
        model.zero_grad()
        job.loss(model).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        for optimizer in optimizers:
            optimizer.step()
    return model.state_dict()


def check_steps(project, family, options, *overrides):
    job = Job(project, family)
    job.config["optimizer"] = {"type": "muon", "lr": 0.02, "eps": 1e-4, **options}
    project.train(job.config, "train.steps=3", "train.clip_grad_norm=0.5", *overrides)
    stepped = {
        name.split(".", 1)[1].rsplit(".", 1)[0] for name in m.tensors_in(project) if name.endswith("momentum_buffer")
    }
    assert stepped == hidden_matrices(job.model).keys()
    start, exact = job.model.state_dict(), pytorchs_steps(job, options, torch.float64)
    ours = max(update_errors(start, exact, job.exported().state_dict()).values())
    theirs = max(update_errors(start, exact, pytorchs_steps(job, options, torch.float32)).values())
    print(f"the worst tensor is off by {ours:.1e}, and in PyTorch's own fp32 by {theirs:.1e}")
    # The iteration runs in bf16, and each round of it magnifies a rounding that falls the other way. So PyTorch
    # differs from itself with exact gradients, and only few rounds allow a tight comparison.
    assert ours < max(2e-3, 2 * theirs)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("gpt2", {}),
        ("qwen2", {"nesterov": False, "momentum": 0.8, "weight_decay": 1.0, "adjust_lr_fn": "match_rms_adamw"}),
        ("gpt2", {"ns_steps": 1}),
        ("bert", {"ns_steps": 2, "ns_coefficients": (2.0, -1.5, 0.5)}),
    ],
)
def test_steps_are_pytorchs(project, family, options):
    check_steps(project, family, options, "--ranks", 2)


def test_steps_are_pytorchs_on_the_emulated_gpu(emulated_gpu):
    check_steps(emulated_gpu, "llama", {}, "device=cuda")


def test_a_skipped_update_changes_nothing(project):
    job = Job(project, "llama")
    job.config["optimizer"] = {"type": "muon", "lr": 0.02}
    assert project.train(job.config, "train.precision=fp16", "train.loss_scale=4e9")["train"]["skipped"]
    tensors = m.tensors_in(project)
    assert all(
        torch.equal(tensor, job.model.state_dict()[name.removeprefix("model.")]) for name, tensor in tensors.items()
    )
