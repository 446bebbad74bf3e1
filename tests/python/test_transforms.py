"""Transforms against torchvision, seen through a model that changes nothing."""

import itertools
import json

import numpy as np
import pytest
import scipy
from PIL import Image, ImageOps
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F


def as_tensor(file):
    return F.to_dtype(F.to_image(ImageOps.exif_transpose(Image.open(file)).convert("RGB")), scale=True)


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("interpolation", ["nearest", "nearest_exact", "bilinear", "bicubic"])
def test_resize(seen, photographs, interpolation, antialias):
    mode = InterpolationMode(interpolation.replace("_", "-"))
    for keys in ({"size": 224}, {"size": [37, 700]}, {"size": [1, 2]}, {"size": 333, "max_size": 400}):
        ours = seen(photographs[0], {"type": "resize", "interpolation": interpolation, "antialias": antialias, **keys})
        image = as_tensor(photographs[0])
        # PyTorch places its taps in the image's own precision, and nearest's always in fp32.
        image = image if interpolation.startswith("nearest") else image.double()
        np.testing.assert_allclose(ours, v2.Resize(**keys, interpolation=mode, antialias=antialias)(image), atol=2e-6)


@pytest.mark.parametrize("size", [[224, 224], [299, 450], [297, 448], [305, 100], [311, 454]])
def test_center_crop(seen, photographs, size):
    ours = seen(photographs[0], {"type": "center_crop", "size": size})
    np.testing.assert_allclose(ours, v2.CenterCrop(size)(as_tensor(photographs[0])), atol=1e-7)


def test_resized_crop_falls_back_to_the_centre(seen, photographs):
    keys = {"size": [40, 50], "scale": [3, 4]}
    ours = seen(photographs[3], {"type": "random_resized_crop", **keys})
    np.testing.assert_allclose(ours, v2.RandomResizedCrop(**keys)(as_tensor(photographs[3]).double()), atol=2e-6)


@pytest.mark.parametrize(
    ("key", "amount"),
    [("brightness", 1.4), ("contrast", 0.6), ("contrast", 1.7), ("saturation", 1.8), ("hue", 0.3), ("hue", -0.45)],
)
@pytest.mark.usefixtures("seen")
def test_color_jitter(project, photographs, key, amount):
    """Only validation draws at random, so torchvision's result is given to it as the target."""
    image = as_tensor(photographs[2])[None, :, ::8, ::8]
    np.save(project.folder / "x.npy", image)
    np.save(project.folder / "y.npy", getattr(F, f"adjust_{key}")(image, amount))
    val = {"type": "npy", "inputs": "x.npy", "targets": "y.npy"}
    val["transforms"] = [{"type": "color_jitter", key: [amount, amount]}]
    assert json.loads(project.run("eval", "run", f"data.val={json.dumps(val)}").stdout)["rmse"] < 1e-6


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_pad(seen, photographs, mode):
    for padding in (3, [1, 2], [1, 2, 3, 4]):
        keys = {"padding": padding, "padding_mode": mode, "fill": [0.1, 0.2, 0.3] if mode == "constant" else 0}
        theirs = v2.Pad(**keys)(as_tensor(photographs[0]))
        np.testing.assert_allclose(seen(photographs[0], {"type": "pad", **keys}), theirs, atol=1e-7)


@pytest.fixture
def drawn(project, seen, photographs):
    """A small photograph, and a function that gives it after each of many draws of a transform."""
    image = as_tensor(photographs[2])[:, 20:500:12, ::10]

    def through(transform, draws=1):
        np.save(project.folder / "x.npy", np.repeat(image[None].numpy(), draws, 0))
        val = {"type": "npy", "inputs": "x.npy", "transforms": [transform]}
        return project.predict("--split", "val", f"data.val={json.dumps(val)}", "loss.target=input")

    return image, through


def is_alike(ours, theirs):
    """A position that lies just between two pixels may round either way."""
    return np.mean(np.abs(ours - theirs.numpy()) > 1e-4) < 0.003


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("RandomRotation", {"degrees": [33, 33], "fill": [0.1, 0.2, 0.3]}),
        ("RandomAffine", {"degrees": [-70, -70], "scale": [1.3, 1.3], "shear": [10, 10, -20, -20], "fill": 0.5}),
        ("RandomAffine", {"degrees": 0, "scale": [0.7, 0.7], "shear": [15, 15]}),
    ],
)
def test_warps(drawn, name, keys, interpolation):
    image, through = drawn
    [ours] = through({"type": name.replace("Random", "random_"), "interpolation": interpolation, **keys})
    assert is_alike(ours, getattr(v2, name)(interpolation=InterpolationMode(interpolation), **keys)(image))


def count_matches(results, candidates):
    """How many of the results are each candidate. Equal candidates share theirs."""
    matches = np.array([[is_alike(result, candidate) for candidate in candidates] for result in results])
    assert matches.any(1).all()
    return (matches / matches.sum(1, keepdims=True)).sum(0)


def test_shifts_are_whole_pixels_within_their_reach(drawn):
    image, through = drawn
    shifts = [F.affine(image, 0, [x, y], 1, [0, 0]) for x in range(-2, 3) for y in range(-1, 2)]
    results = through({"type": "random_affine", "degrees": 0, "translate": [2 / 52, 1 / 40]}, 300)
    assert count_matches(results, shifts).min() > 0


def test_gaussian_blur(drawn):
    image, through = drawn
    [ours] = through({"type": "gaussian_blur", "kernel_size": [3, 7], "sigma": [1.3, 1.3]})
    np.testing.assert_allclose(ours, F.gaussian_blur(image, [3, 7], [1.3, 1.3]), atol=1e-6)


def test_random_grayscale(drawn):
    image, through = drawn
    results = through({"type": "random_grayscale", "p": 0.25}, 400)
    assert 70 < count_matches(results, [F.rgb_to_grayscale(image, 3), image])[0] < 130


@pytest.mark.parametrize(
    ("name", "peer", "keys", "levels"),
    [
        ("rand_augment", v2.RandAugment, {"num_ops": 1}, [9]),
        ("rand_augment", v2.RandAugment, {"num_ops": 1, "magnitude": 26, "fill": 0.5}, [26]),
        ("trivial_augment_wide", v2.TrivialAugmentWide, {"num_magnitude_bins": 4}, range(4)),
    ],
)
def test_automatic_augmentation_draws_evenly_from_torchvisions_operations(drawn, name, peer, keys, levels):
    image, through = drawn
    theirs = peer(**keys, interpolation=InterpolationMode.BILINEAR)
    operations, candidates = [], []
    for index, (operation, (magnitudes_of, is_signed)) in enumerate(theirs._AUGMENTATION_SPACE.items()):
        magnitudes = magnitudes_of(theirs.num_magnitude_bins, *image.shape[1:])
        for level, sign in itertools.product(levels, (1, -1 if is_signed else 1)):
            magnitude = 0 if magnitudes is None else sign * float(magnitudes[level])
            apply = theirs._apply_image_or_video_transform
            candidates.append(apply(image, operation, magnitude, theirs.interpolation, theirs._fill))
            operations.append(index)
    counts = count_matches(through({"type": name, "interpolation": "bilinear", **keys}, 1120), candidates)
    assert counts.min() > 0
    assert scipy.stats.chisquare(np.bincount(operations, counts)).pvalue > 1e-3
