"""Each family of ATen operators against PyTorch: gradients, outputs and the ONNX export."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from conftest import TRAINER
from exported_check import Check, FailedError, RefusedError, first_result
from torch import nn

INF = float("inf")


class Uses(nn.Module):
    """Joins what `function` gives for a trained 4x6x6 image, so that every result's gradient counts."""

    def __init__(self, function, **modules):
        super().__init__()
        self.first = nn.Conv2d(3, 4, 1)
        self.parts = nn.ModuleDict(modules)
        self.function = function

    def forward(self, x):
        results = self.function(self.first(x), *self.parts.values())
        return torch.cat([result.reshape(x.shape[0], -1).to(x.dtype) for result in results], 1)


def activations(x):
    return [
        *(f(x) for f in (F.relu, F.relu6, F.silu, F.gelu, F.mish, F.selu, F.hardswish, F.hardsigmoid, F.logsigmoid)),
        *(f(x) for f in (torch.sigmoid, torch.tanh, torch.exp, torch.sin, torch.cos, torch.erf, torch.abs, torch.sign)),
        *(
            f(x * x + 1)
            for f in (torch.log, torch.log2, torch.log10, torch.log1p, torch.sqrt, torch.rsqrt, torch.reciprocal)
        ),
        *(f(x.tanh() * 0.9) for f in (torch.tan, torch.asin, torch.acos)),
        *(f(x) for f in (torch.expm1, torch.atan, torch.sinh, torch.cosh)),
        *(x * f(3 * x) for f in (torch.ceil, torch.round)),
        F.gelu(-x, approximate="tanh"),
        *(F.celu(x, 0.5), F.threshold(x, 0.2, -1), x.exp2(), x.logit(0.1), torch.special.expit(x.absolute())),
        F.leaky_relu(x, 0.2),
        F.elu(x, 0.5),
        F.softplus(x, 2),
        F.hardtanh(x, -0.3, 0.4),
        F.glu(x, 1),
        F.prelu(x, torch.arange(4).to(x.dtype)),
    ]


def arithmetic(x):
    y = x.flip(1)
    steps = torch.arange(2, 14, 2)
    return [
        *(
            1 - x,
            torch.sub(x, y, alpha=2),
            x / (y * y + 1),
            -x / 3,
            x**3,
            x.square(),
            2**x,
            torch.addcmul(x, x, y, value=2),
        ),
        *(x.clamp(-0.2, 0.3), x.clamp(min=y), x.clamp_max(0.1), torch.maximum(x, y), torch.minimum(x, y)),
        *(x * (steps // 4), x * (steps % 4), x * (3 * steps - 1), x + x.floor()),
        *(x * ((x > 0) & ~(y <= 0.1)), x * ((x >= y) | (x < -0.5)), x * (steps != 4), torch.where(x > y, x, 0.5)),
        *(torch.lerp(x, y, 0.3), x * torch.linspace(-1, 2, 6)),
        x.masked_fill(y > 0.5, -INF).clamp(min=-2),
        x.masked_fill(y > 0.5, -INF).masked_fill(y < -0.5, float("nan")).nan_to_num(0.5, neginf=-2),
        *(x * ((x > 0) ^ (y > 0)), x.multiply(y).subtract(x).divide(3).negative()),
        *(x * f(x.masked_fill(y > 0.5, -INF)) for f in (torch.isinf, torch.isfinite)),
        x.relu().pow(y.exp() + 1),
        *(x ** (steps // 2).to(x.dtype), x * ((x > 0) * 1)),
        *(x * ((steps * 283_000_000_007) % 1000), x * ((-steps * 283_000_000_007) // 7 % 5)),
    ]


def reductions(x):
    return [
        *(*torch.var_mean(x, (1, 2), correction=0), *torch.std_mean(x, -1, keepdim=True)),
        *(x.sum((1, 3)), x.mean(-1, keepdim=True), x.amax((2, 3)), x.amin(1), x.var(1), x.std((2, 3), unbiased=False)),
        *(*x.max(1), *x.min(-1, keepdim=True), x.argmax(2), (x > 0).any(1), (x > 0).all(1), (x > 0).sum(2)),
        *(x.norm(dim=1), F.normalize(x, 1, 2), x.logsumexp(1), x.cumsum(2), x.softmax(1), x.log_softmax(-1)),
        *((x * (x > 100)).std(1), F.pairwise_distance(x, x.flip(1))),
        *(torch.linalg.norm(x, dim=(2, 3)), F.cosine_similarity(x, x.flip(2)[:, :, :1], 2)),
    ]


def views(x):
    n = x.shape[0]
    return [
        *(x.permute(0, 2, 3, 1), x.transpose(1, 2).reshape(n * 2, -1), x.movedim(1, -1), x.mT, x.flatten(1, 2)),
        *(x.unflatten(2, (2, -1)).transpose(2, 3), x[:, :1, :1].squeeze(), x[:, None].expand(-1, 2, -1, -1, -1)),
        *(x[:, -1], x[..., 1:-1], x[:, :, 1::2, ::4], x.narrow(2, 1, 2), *x.unbind(1), *x.chunk(3, 1)),
        *(x[:, 0].T.permute(2, 0, 1), x.swapaxes(1, 3), x.ravel(), x.diagonal(0, 3, 1), x.diagonal(0, 2, 3)),
        *(*x.split(4, 2), *x.split([1, 5], 3), x * x.detach()),
    ]


def in_place(x):
    y = x.clone()
    row = y[:, :, 0]
    y[:, 1:3] *= 2
    y.transpose(2, 3)[..., 4].add_(x[:, :, 1])
    copied = y.transpose(1, 2).reshape(x.shape[0], -1)
    copied += 1
    y[:, 0] = x[:, 3]
    y[:, :, 5, 1:] = 0.5
    y.view(x.shape[0], -1)[:, 7:9].zero_()
    y[x > 0.5] = -1
    y[:, torch.arange(4) == 1] = 2
    with torch.no_grad():
        fixed = x * 3
    return [y.relu_(), row, copied, fixed * x]


def without_gradient(x):
    clamped, through_detach, partly, source = x.clone(), x.clone(), x.clone(), x.clone()
    with torch.no_grad():
        clamped.clamp_(-0.5, 0.5)
        partly[:, 0] = 0
    through_detach.detach().clamp_(-0.5, 0.5)
    copy = source.half().mul_(0)
    return [clamped * x, through_detach * x, partly * x, source + copy]


def indexing(x):
    order = torch.tensor([3, -1, 0])
    return [
        *(
            x[:, order],
            x[:, :, order, order],
            x[:, order[:, None], :, order].movedim(2, 0),
            x.index_select(2, order.abs()),
        ),
        *(x.gather(3, x.argmax(3, keepdim=True)), F.one_hot(x.argmax(1), 4), torch.stack([x, 2 * x], 2)),
        *(
            x.roll((1, -2), (2, 3)),
            x.flip((1, 3)),
            x.repeat(1, 2, 1, 3),
            x.repeat_interleave(2, 2),
            x.triu(1),
            x.tril(-2),
        ),
        *(F.pad(x, (2, 1, 0, 3), mode) for mode in ("reflect", "replicate", "circular")),
        *(F.pad(x, (2, -1, -2, 3), value=0.5), x.unfold(2, 3, 2), F.unfold(x, (2, 3), padding=(1, 0), stride=2)),
        *(F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 3), x * torch.eye(6), x + x.new_full((6,), 2)),
        *(x.scatter(1, x.argmax(1, keepdim=True), 0.5), x.scatter(2, x.argmin(2, keepdim=True)[:, :3], x[:, 1:, :1])),
        *(x.scatter_add(3, (x > 0).long() * 2, x.flip(1)), F.channel_shuffle(x, 2)),
        x * torch.meshgrid(torch.arange(6), torch.arange(6), indexing="xy")[0],
    ]


def products(x):
    y = x.flip(1)
    mask = torch.ones(6, 6, dtype=torch.bool).tril(-1)
    matrix = torch.arange(18).reshape(6, 3).to(x.dtype) / 9
    return [
        *(x @ y, x @ y[:, :1], x @ matrix, x @ matrix[:, 0], matrix[:, 0] @ x, torch.bmm(x[:, 0], y[:, 1])),
        x[:, 0, 0].mv(matrix[:, 1]),
        torch.baddbmm(x[:, 2], x[:, 0], y[:, 1], beta=0.5, alpha=2),
        *(torch.einsum("bcij,bdjk->bkdi", x, y), torch.einsum("...ij,jk,...il->...lk", x, matrix, y)),
        F.scaled_dot_product_attention(x, y, x, is_causal=True),
        F.scaled_dot_product_attention(x, y, y, scale=-0.4),
        F.scaled_dot_product_attention(x, y, x, attn_mask=mask, scale=0.3),
        F.scaled_dot_product_attention(x, y[:, :2], x[:, :2], attn_mask=y, enable_gqa=True),
    ]


def pools(x):
    return [
        *(F.max_pool2d(x, 3, 2, ceil_mode=True), F.max_pool2d(x, 2, 2, 1, ceil_mode=True), F.max_pool1d(x[:, 0], 2)),
        *(F.avg_pool2d(x, 3, 2, 1, ceil, counts) for ceil in (False, True) for counts in (False, True)),
        *(F.avg_pool1d(x[:, 0], 3, 1, 1), F.adaptive_avg_pool2d(x, (4, 2)), F.adaptive_avg_pool1d(x[:, 0], 4)),
        *(F.interpolate(x, scale_factor=1.5, mode=mode) for mode in ("nearest", "bilinear")),
        *(F.interpolate(x, (4, 9), mode="bilinear", align_corners=True), F.interpolate(x[:, 0], 9, mode="linear")),
        *(F.adaptive_max_pool2d(x, size) for size in (1, (3, 4))),
        F.adaptive_max_pool1d(x[:, 0], 5),
    ]


def volumes(x, *modules):
    x = torch.stack([x, x.flip(2).sin()], 1)
    return [
        *(module(x) for module in modules),
        *(F.max_pool3d(x, (3, 2, 2), ceil_mode=True), F.avg_pool3d(x, 3, (1, 2, 3), 1, count_include_pad=False)),
        *(F.adaptive_avg_pool3d(x, (3, 2, 4)), F.adaptive_max_pool3d(x, (3, 1, 2))),
        *(F.interpolate(x, scale_factor=(2, 1.5, 0.5), mode=mode) for mode in ("nearest", "trilinear")),
    ]


def resampling(x):
    windows = {"kernel_size": (2, 3), "padding": (1, 0), "stride": 2, "dilation": (2, 1)}
    return [
        *(F.interpolate(x, (4, 11), mode="bicubic", antialias=antialias) for antialias in (False, True)),
        *(F.interpolate(x, scale_factor=1.7, mode="bicubic", align_corners=aligns) for aligns in (False, True)),
        F.fold(F.unfold(x, **windows).square(), (6, 6), **windows),
    ]


def each_module(x, *modules):
    return [module(x) for module in modules]


def on_sequence(x, *modules):
    return [first_result(module(x[:, 0])) for module in modules]


def final_states(x, lstm, gru):
    hidden, memory = lstm(x[:, 0].transpose(0, 1))[1]
    return [state.transpose(0, 1) for state in (hidden, memory, gru(x[:, 1], hidden[:1])[1])]


def cells(x, lstm, gru, elman):
    hidden, memory = lstm(x[:, 1, 0], lstm(x[:, 0, 0]))
    return [memory, elman(x[:, 3, 0], gru(x[:, 2, 0], hidden))]


MODELS = {
    **{
        f.__name__: lambda f=f: Uses(f)
        for f in (
            activations,
            arithmetic,
            reductions,
            views,
            in_place,
            without_gradient,
            indexing,
            products,
            pools,
            resampling,
        )
    },
    "convolutions": lambda: Uses(
        each_module,
        a=nn.Conv2d(4, 2, (2, 3), padding="same", dilation=(1, 2)),
        b=nn.Conv2d(4, 6, 3, 2, 1, groups=2, padding_mode="reflect"),
        c=nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, groups=2),
    ),
    "volumes": lambda: Uses(
        volumes,
        a=nn.Sequential(nn.Conv3d(2, 4, (3, 2, 1), (2, 1, 2), (1, 0, 1), groups=2), nn.BatchNorm3d(4)),
        b=nn.Conv3d(2, 3, 2, padding="same", dilation=(3, 1, 2)),
        c=nn.ConvTranspose3d(2, 4, (3, 2, 2), (2, 1, 2), (1, 0, 0), (1, 0, 1), groups=2),
    ),
    "norms": lambda: Uses(
        each_module,
        a=nn.BatchNorm2d(4, affine=False, momentum=0.3),
        b=nn.LayerNorm((6, 6)),
        c=nn.RMSNorm(6, 1e-3),
        d=nn.GroupNorm(2, 4),
        e=nn.InstanceNorm2d(4, affine=True),
        f=nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 2, 3)),
    ),
    "sequences": lambda: Uses(
        on_sequence,
        a=nn.Conv1d(6, 2, 3, 2),
        b=nn.ConvTranspose1d(6, 2, 3, 2),
        c=nn.LSTM(6, 3, 2, batch_first=True, bidirectional=True),
        d=nn.GRU(6, 3, bias=False, batch_first=True),
        e=nn.TransformerEncoderLayer(6, 2, 8, 0.0, batch_first=True),
        f=nn.RNN(6, 3, batch_first=True),
        g=nn.RNN(6, 3, nonlinearity="relu", batch_first=True),
    ),
    "cells": lambda: Uses(cells, a=nn.LSTMCell(6, 3), b=nn.GRUCell(6, 3, bias=False), c=nn.RNNCell(6, 3)),
    "states": lambda: Uses(final_states, a=nn.LSTM(6, 3, 2), b=nn.GRU(6, 3, batch_first=True)),
}


@pytest.mark.parametrize("family", MODELS)
def test_operators_are_pytorchs(tmp_path, family):
    torch.manual_seed(0)
    inputs = torch.randn(8, 3, 6, 6)
    check = Check(Path(TRAINER), tmp_path, MODELS[family](), {"x": inputs})
    targets = torch.randn(check.outputs_of(check.model).shape)
    errors = check.compare(targets)
    assert max(errors.loss, errors.outputs) < 1e-5
    assert errors.update < 1e-3

    check.run("export", "run", "--output", "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    ours = check.predict().numpy()
    for count in (1, 5):
        actual = session.run(None, {"x": inputs[:count].numpy()})[0]
        np.testing.assert_allclose(actual, ours[:count], rtol=0, atol=1e-5 * np.abs(ours).max())

    # A batch of one sample leaves the second rank with none.
    alone = check.train(targets, {"type": "mse"}, "train.batch_size=1", "train.global_batch_size=1")
    expected = F.mse_loss(check.model(inputs[:1]), targets[:1])
    assert alone == pytest.approx(expected.item(), rel=1e-5)


class Losses(nn.Module):
    def forward(self, outputs, targets):
        weights = torch.arange(1, 5).to(outputs.dtype)
        chances = F.one_hot(targets, 4).movedim(-1, 1).to(outputs.dtype)
        parts = [
            F.cross_entropy(outputs, targets, weights, ignore_index=2, reduction="none", label_smoothing=0.1),
            F.cross_entropy(outputs, chances * 0.8 + 0.05, reduction="none"),
            F.cross_entropy(outputs.masked_fill(chances.roll(1, 1) > 0, -INF), targets, reduction="none"),
            F.nll_loss(outputs, targets, reduction="none"),
            F.binary_cross_entropy_with_logits(outputs, chances, reduction="none", pos_weight=weights[:, None, None]),
            *(f(outputs, chances, reduction="none") for f in (F.mse_loss, F.l1_loss)),
            F.binary_cross_entropy(outputs.sigmoid(), chances, weights[:, None, None], reduction="none"),
            F.kl_div(outputs.log_softmax(1), chances, reduction="none"),
            F.kl_div(outputs, outputs.flip(1), reduction="none", log_target=True),
            F.huber_loss(outputs, chances, reduction="none", delta=0.5),
            F.smooth_l1_loss(outputs, chances, reduction="none", beta=0.5),
        ]
        return sum(part.flatten(1).mean(1) for part in parts)


def test_losses_are_pytorchs(tmp_path):
    torch.manual_seed(0)
    check = Check(Path(TRAINER), tmp_path, nn.Conv2d(3, 4, 1), {"input": torch.randn(8, 3, 6, 6)})
    errors = check.compare(torch.randint(4, (8, 6, 6)), Losses())
    assert errors.loss < 1e-5
    assert errors.update < 1e-3


class Draws(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))
        self.function = function

    def forward(self, x):
        return self.scale * self.function(x)


# Each with its mean and variance, for an input of 0.25.
DRAWS = {
    "rand": (torch.rand_like, 0.5, 1 / 12),
    "uniform": (lambda x: torch.empty_like(x).uniform_(1, 4), 2.5, 0.75),
    "randn": (lambda x: torch.randn(x.shape), 0, 1),
    "normal": (lambda x: torch.empty_like(x).normal_(1, 2), 1, 4),
    "bernoulli": (torch.bernoulli, 0.25, 0.1875),
    "view": (lambda x: (torch.rand(x.shape)[:, None] + x[:, None]).floor()[:, 0], 0.25, 0.1875),
    "floor": (lambda x: (0.8 + torch.rand(x.shape)).floor_(), 0.8, 0.16),
}


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_has_its_distribution_on_any_ranks_and_is_its_mean_in_evaluation(tmp_path, name):
    function, mean, variance = DRAWS[name]
    inputs = torch.full((8, 20_001), 0.25)
    check = Check(Path(TRAINER), tmp_path, Draws(function), {"x": inputs})
    targets = torch.full_like(inputs, mean)
    loss = check.train(targets, {"type": "mse"})
    assert loss == pytest.approx(variance, rel=0.02)
    assert check.train(targets, {"type": "mse"}, "train.batch_size=1") == pytest.approx(loss, rel=1e-6)
    torch.testing.assert_close(check.predict(), targets)


def small_check(folder, function):
    torch.manual_seed(0)
    return Check(Path(TRAINER), folder, Draws(function), {"x": torch.randn(8, 4)})


@pytest.mark.parametrize(
    "mask",
    [
        lambda x: torch.bernoulli(torch.full_like(x, 0.1)).bool(),
        lambda x: torch.bernoulli(torch.full_like(x, 0.9))[:, :1] == 0,
        lambda x: torch.empty_like(x, dtype=torch.bool).bernoulli_(0.1),
        lambda x: torch.full_like(x, 0.1) > torch.rand_like(x),
    ],
)
def test_a_random_mask_takes_its_likelier_value_in_evaluation(tmp_path, mask):
    check = small_check(tmp_path, lambda x: x.masked_fill(mask(x), 0))
    check.train(check.inputs["x"], {"type": "mse"})
    torch.testing.assert_close(check.predict(), check.inputs["x"])


@pytest.mark.parametrize("layer", [nn.LSTM(6, 3, 2, dropout=0.5), nn.Dropout()])
def test_dropout_with_time_first_does_not_depend_on_the_batch_size(tmp_path, layer):
    model = Uses(lambda x, layer: [first_result(layer(x[:, 0].transpose(0, 1))).transpose(0, 1)], layer=layer)
    check = Check(Path(TRAINER), tmp_path, model, {"x": torch.randn(8, 3, 6, 6)})
    targets = check.outputs_of(model).float()
    losses = [check.train(targets, {"type": "mse"}, f"train.batch_size={size}") for size in (1, 4)]
    assert 0 < losses[0] == pytest.approx(losses[1], rel=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + x.gather(1, torch.where(x[:, :1] == x[:1, :1], 4, 0)),
        lambda x: x + F.cross_entropy(x, x.argmax(1) + 4, reduction="none")[:, None],
    ],
)
def test_an_index_outside_its_axis_gives_no_number(tmp_path, function):
    check = small_check(tmp_path, function)
    with pytest.raises(FailedError, match="diverged"):
        check.train(check.inputs["x"], {"type": "mse"})


def to_windows(x):
    y = x.clone()
    y.unfold(1, 2, 2)[:, 0].zero_()
    return y


class Queue(nn.BatchNorm1d):
    def forward(self, x):
        with torch.no_grad():
            self.running_var[:2] += 1
        return x * self.weight * self.running_var


@pytest.mark.parametrize(("function", "cause"), [(to_windows, "writes to a view"), (Queue(4), "running_var in place")])
def test_a_write_that_would_be_lost_is_refused(tmp_path, function, cause):
    check = small_check(tmp_path, function)
    with pytest.raises(RefusedError, match=cause):
        check.train(check.inputs["x"], {"type": "mse"})


def in_half(x):
    return x @ torch.eye(4)


def angles(x):
    with torch.autocast("cpu", enabled=False):
        return x * 0 + (torch.arange(3001, 3005).float()[:, None] @ torch.ones(1, 1)).sin().T


def large_rms_norm(x):
    hidden = in_half(x * 300)
    return hidden * torch.rsqrt(hidden.pow(2).mean(-1, keepdim=True))


def wholly_masked(x):
    scores = in_half(x)
    return scores.masked_fill(x < INF, torch.finfo(scores.dtype).min).softmax(-1)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_keeps_what_autocast_keeps(tmp_path, precision):
    check = small_check(
        tmp_path, lambda x: torch.cat([f(x) for f in (in_half, angles, large_rms_norm, wholly_masked)], 1)
    )
    expected = check.outputs_of(check.model, torch.float32)
    check.train(expected, {"type": "mse"}, f"train.precision={precision}")
    torch.testing.assert_close(check.predict(), expected, rtol=0.02, atol=0)
