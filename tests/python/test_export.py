import json
import os
import subprocess
from pathlib import Path

import hf_models
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchvision
from conftest import TRAINER
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file
from test_layers import LAYERS


def conv(channels, size=1, **keys):
    return {"type": "conv2d", "out_channels": channels, "kernel_size": size, **keys}


def upsample(**keys):
    return {"type": "upsample", **keys}


ZOO = [
    conv(6, [3, 5], stride=[1, 2], padding=[2, 1], dilation=[2, 1]),
    {"type": "batch_norm", "name": "norm", "eps": 1e-3, "momentum": 0.5},
    {"type": "gelu"},
    conv(6, 3, padding="same", groups=2, bias=False),
    {"shares": "norm"},
    {"type": "silu", "name": "features"},
    {"type": "global_avg_pool"},
    {"type": "flatten"},
    {"type": "linear", "out_features": 6},
    {"type": "batch_norm"},
    {"type": "sigmoid", "name": "gate"},
    {"type": "mul", "inputs": ["features", "gate"], "name": "gated"},
    {"type": "concat", "inputs": ["gated", "norm"]},
    {
        "repeat": 2,
        "layers": [
            conv(12, 3, padding=1, groups=12),
            {"type": "leaky_relu", "negative_slope": 0.2},
            {"type": "scale", "factor": 0.5, "name": "half"},
            {"type": "add", "inputs": ["input", "half"]},
        ],
    },
    {"type": "avg_pool2d", "kernel_size": 3, "stride": [2, 1], "padding": 1},
    {"type": "relu"},
    {"type": "max_pool2d", "kernel_size": 3, "stride": 2, "padding": 1},
    {"type": "dropout"},
    {"type": "tanh"},
    {"type": "flatten"},
    {"type": "linear", "out_features": 4, "bias": False},
]
UPSAMPLES = [
    conv(2, 3, name="small"),
    upsample(scale_factor=[2, 1.7]),
    upsample(scale_factor=[1.3, 2], mode="bilinear"),
    upsample(scale_factor=0.6, mode="bilinear", align_corners=True),
    upsample(size_of="small"),
    upsample(size_of="input", mode="bilinear"),
]
RESIZING = [conv(2, 3, stride=3), upsample(scale_factor=2), upsample(size_of="input", mode="bilinear")]
DEEPLAB = {"type": "deeplabv3plus", "num_classes": 3, "backbone": {"type": "resnet18"}}
RESNETS = ["resnet18", "resnet34", "resnet50", "resnet101"]


def check_onnx(project, shape, *arguments):
    project.run("export", "run", "--output", "m.onnx", *arguments)
    model = onnx.load(project.folder / "m.onnx")
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(project.folder / "m.onnx")
    for batch in (1, 7):
        inputs = np.random.default_rng(batch).standard_normal((batch, *shape), np.float32)
        ours = project.predict_array(inputs)
        theirs = session.run(["output"], {"input": inputs})[0]
        np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-4 * np.abs(ours).max())


@pytest.mark.parametrize(
    ("model", "shape", "target_shape"),
    [
        ({"layers": ZOO}, [3, 11, 10], None),
        ({"layers": UPSAMPLES}, [1, 12, 9], [2, 12, 9]),
        ({"layers": [{"type": "flatten"}, {"type": "linear", "out_features": 2}]}, [1, 4, 3], None),
        (DEEPLAB, [3, 49, 40], [3, 49, 40]),
        ({"type": "resnet18", "stem": "cifar", "num_classes": 0}, [3, 16, 16], None),
    ],
    ids=["zoo", "upsample", "grey", "deeplab", "features"],
)
def test_onnx_runtime_gives_our_outputs(project, model, shape, target_shape):
    project.start(model, shape, lr=0.01, target_shape=target_shape)
    check_onnx(project, shape)
    if model is DEEPLAB:
        check_onnx(project, [3, 33, 64], "--size", 33, 64)


def test_onnx_has_the_layer_types_that_no_other_test_exports(project):
    """Such a type must need no keys, as a new activation does not."""
    exported = json.dumps(
        [ZOO, UPSAMPLES, DEEPLAB, RESNETS, "sequential", "embedding", "exported", [case[0] for case in LAYERS]]
    )
    exported += json.dumps(["pretrained", *hf_models.CONFIGS])
    types = json.loads(project.run("schema").stdout)["definitions"]["layer"]["properties"]["type"]["anyOf"][0]["enum"]
    others = [{"type": name} for name in types if f'"{name}"' not in exported]
    project.start({"layers": [conv(2, 1), *others, {"type": "flatten"}]}, [1, 3, 3], lr=0.01)
    check_onnx(project, [1, 3, 3])


def test_onnx_runtime_gives_the_op_tables_results(tmp_path):
    """That covers the ops and attributes that no layer uses yet."""
    program = Path(TRAINER).parent / "tests" / "ops_tests"
    if not program.exists():
        pytest.skip("the tests are not built; scripts/test.sh builds them")
    environment = os.environ | {"TRAINER_TEST_ONNX_FOLDER": str(tmp_path)}
    subprocess.run([program, "--test-case=*exports to ONNX"], env=environment, check=True)
    options = onnxruntime.SessionOptions()
    # An export calls each input's first axis N, but in a case they may differ.
    options.enable_mem_reuse = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    files = [file.with_suffix(".onnx") for file in tmp_path.glob("*.safetensors")]
    assert files
    for file in files:
        with safe_open(file.with_suffix(".safetensors"), "numpy") as stored:
            case, names = stored.metadata()["case"], stored.keys()
            tensors = {name: stored.get_tensor(name) for name in names}
        expected = tensors.pop("output")
        (actual,) = onnxruntime.InferenceSession(file, options).run(None, tensors)
        tolerance = 1e-5 * np.abs(expected).max() if expected.dtype == np.float32 else 0
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=case, strict=True)


@pytest.mark.parametrize("name", RESNETS)
def test_resnets_load_in_torchvision_and_run_as_onnx(project, name):
    project.start({"type": name, "num_classes": 5}, [3, 64, 64], lr=1e-4)
    check_onnx(project, [3, 64, 64])
    project.run("export", "run", "--output", "m.safetensors")
    model = torchvision.models.get_model(name, num_classes=5).eval()
    model.load_state_dict(load_file(project.folder / "m.safetensors"), strict=True)
    inputs = torch.randn(2, 3, 64, 64, generator=torch.manual_seed(0))
    ours = project.predict_array(inputs)
    np.testing.assert_allclose(model(inputs).detach(), ours, rtol=0, atol=1e-4 * np.abs(ours).max())


def test_onnx_carries_what_a_caller_must_know(project):
    (project.folder / "t.csv").write_text("a,b,kind\n1,10,thé\n3,30,café\n")
    train = {"type": "csv", "path": "t.csv", "target": "kind", "standardize": True}
    train["transforms"] = [{"type": "normalize", "mean": 0.5, "std": [1, 2e-5]}]
    project.start({"type": "linear", "out_features": 2, "precision": "bf16"}, [2], data={"train": train})
    project.run("export", "run", "--output", "m.onnx")
    metadata = onnxruntime.InferenceSession(project.folder / "m.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(metadata["class_names"]) == ["café", "thé"]
    assert json.loads(metadata["columns"])["features"] == ["a", "b"]
    standardize = {"type": "normalize", "mean": [2, 20], "std": [1, 10]}
    assert json.loads(metadata["transforms"]) == [standardize, *train["transforms"]]


@pytest.mark.parametrize("model", [DEEPLAB, {"layers": RESIZING}], ids=["deeplab", "upsample"])
def test_onnx_takes_raw_pixels_at_any_size(project, photographs, model):
    np.save(project.folder / "x.npy", np.zeros((4, 3, 32, 32), np.uint8))
    np.save(project.folder / "y.npy", np.zeros((4, 32, 32), np.int64))
    normalize = {"type": "normalize", "mean": [0.4, 0.5, 0.6], "std": [0.3, 0.2, 0.1]}
    train = {"type": "npy", "inputs": "x.npy", "targets": "y.npy", "transforms": [normalize]}
    project.start(model, None, data={"train": train}, frozen_norms=model is DEEPLAB)
    project.run("export", "run", "--output", "m.onnx", "--preprocess", "--dynamic-size")
    session = onnxruntime.InferenceSession(project.folder / "m.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["transforms"]) == []
    for width, height in [(32, 32), (75, 41)]:
        image = Image.open(photographs[0]).resize((width, height))
        image.save(project.folder / "photo.png")
        ours = project.predict("photo.png")
        [theirs] = session.run(None, {"input": np.asarray(image, np.float32).transpose(2, 0, 1)[None]})
        np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-4 * np.abs(ours).max())


def test_a_model_of_one_size_has_no_dynamic_size(project):
    project.start({"layers": [conv(2), {"type": "flatten"}, {"type": "linear", "out_features": 2}]}, [1, 4, 4])
    assert "--dynamic-size" in project.run("export", "run", "--output", "m.onnx", "--dynamic-size", status=2).stderr
    assert not (project.folder / "m.onnx").exists()
