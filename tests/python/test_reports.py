"""The parts of a report that come from running the model, and runs side by side."""

import base64
import io
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image

HOSTILE = "<img src=x onerror=alert(1)>&amp;\"'"


class Page(HTMLParser):
    """The text and the pictures under each heading."""

    def __init__(self, file):
        super().__init__()
        self.heading, self.tag = "", ""
        self.texts, self.pictures = {"": []}, {}
        self.feed(file.read_text())

    def handle_starttag(self, tag, attributes):
        self.tag = tag
        assert tag != "script" and not any(name.startswith("on") for name, _ in attributes)
        if tag == "img":
            scheme, encoded = dict(attributes)["src"].split(",")
            assert scheme == "data:image/png;base64"
            self.pictures.setdefault(self.heading, []).append(Image.open(io.BytesIO(base64.b64decode(encoded))))

    def handle_data(self, text):
        if self.tag == "h2" and text.strip():
            self.heading = text
        self.texts.setdefault(self.heading, []).append(text)


def report(project, *arguments):
    project.run("report", *(arguments or ["run"]), "--output", "page.html")
    return Page(project.folder / "page.html")


@pytest.fixture
def shades(project):
    """Dark and light images, of which one is in the wrong folder."""
    for name, level in [(HOSTILE, 40), ("light", 210)]:
        (project.folder / "shades" / name).mkdir(parents=True)
        for index in range(12):
            Image.new("RGB", (8, 8), (level + index,) * 3).save(project.folder / "shades" / name / f"{index}.png")
    Image.new("RGB", (8, 8), (10, 20, 30)).save(project.folder / "shades/light/stray.png")
    normalize = {"type": "normalize", "mean": 0.5, "std": 0.25}
    source = {"type": "image_folder", "path": "shades", "transforms": [normalize]}
    augmented = source | {"transforms": [{"type": "random_rotation", "degrees": 40}, normalize]}
    return {
        "model": {"layers": [{"type": "flatten"}, {"type": "linear", "out_features": "auto"}]},
        "data": {"train": augmented, "val": source},
        "optimizer": {"type": "sgd", "lr": 0.002},
        "train": {"epochs": 3, "batch_size": 5},
        "eval": {"metrics": ["auc"]},
    }


def test_a_run_shows_its_curves_worst_samples_and_augmented_inputs(project, shades):
    best = project.train(shades)["best"]
    page = report(project)
    assert page.pictures["Worst samples"][0].convert("RGB").getpixel((0, 0)) == (10, 20, 30)
    assert {"light/stray.png", HOSTILE} <= set(page.texts["Worst samples"])
    assert f"{best['auc']:.3f}" in "".join(page.texts["ROC and precision-recall"])
    assert len({picture.tobytes() for picture in page.pictures["Augmented inputs"]}) > 10
    assert report(project, "run", "--no-samples").pictures == {}


def test_a_run_whose_data_is_gone_still_has_a_report(project, shades):
    project.train(shades)
    shutil.rmtree(project.folder / "shades")
    page = report(project)
    assert "Metrics" in page.texts and "shades" in "".join(page.texts["Samples"])


def test_runs_side_by_side_show_the_keys_that_differ(project, shades):
    project.train(shades)
    project.train(shades, f"output_dir={json.dumps(HOSTILE)}", "optimizer.lr=0.004", "train.epochs=2")
    texts = [text for text in report(project, "run", HOSTILE).texts["Keys that differ"][1:] if text.strip()]
    assert texts == ["key", "run", HOSTILE, "optimizer.lr", "0.002", "0.004", "train.epochs", "3", "2"]


def test_segmentation_shows_masks_and_predicts_them_at_their_own_size(project):
    for folder in ("images", "masks"):
        (project.folder / folder).mkdir()
    for index in range(6):
        mask = np.zeros((40 + 4 * index, 64), np.uint8)
        mask[:, 32:] = 255
        Image.fromarray(mask).save(project.folder / f"images/{index}.png")
        Image.fromarray(mask).save(project.folder / f"masks/{index}_gt.png")
    train = {"type": "segmentation", "images": "images", "masks": "masks", "mask_suffix": "_gt"}
    train |= {"mask_values": {"255": 1}, "transforms": [{"type": "resize", "size": [16, 16]}]}
    config = {
        "model": {"type": "conv2d", "out_channels": "auto", "kernel_size": 1},
        "data": {"train": train, "val": {"holdout": 0.5, "transforms": "from_train"}},
        "optimizer": {"type": "adam", "lr": 0.2},
        "train": {"epochs": 30, "batch_size": 3},
    }
    project.train(config)
    _, truth, predicted = report(project).pictures["Predicted masks"][:3]
    assert truth.tobytes() == predicted.tobytes() and len(truth.getcolors()) == 2
    project.run("predict", "run", "images", "--original-size", "--output", "out/")
    ours = np.asarray(Image.open(project.folder / "out/5.png"))
    assert ours.shape == mask.shape and np.mean(ours == mask // 255) > 0.97


def test_tags_are_read_as_predict_writes_them(project):
    colours = {"": (0, 0, 0), "red": (255, 0, 0), "blue": (0, 0, 255), "blue|red": (255, 0, 255)}
    for index, colour in enumerate(colours.values()):
        Image.new("RGB", (1, 1), colour).save(project.folder / f"{index}.png")
    pd.DataFrame({"path": [f"{i}.png" for i in range(4)], "tags": list(colours)}).to_csv(project.folder / "tags.csv")
    config = {
        "model": {"layers": [{"type": "flatten"}, {"type": "linear", "out_features": "auto"}]},
        "data": {"train": {"type": "image_list", "path": "tags.csv", "target": "tags", "multi_label": True}},
        "loss": {"type": "bce_with_logits"},
        "optimizer": {"type": "adam", "lr": 0.3},
        "train": {"epochs": 30, "batch_size": 4},
    }
    project.train(config)
    project.run("predict", "run", "--split", "train", "--output", "out.csv")
    rows = pd.read_csv(project.folder / "out.csv", keep_default_na=False)
    assert rows["prediction"].tolist() == rows["label"].tolist() == list(colours)


def test_a_language_model_shows_what_it_wrote(project):
    (project.folder / "book.txt").write_text("<b>ab</b> " * 300)
    config = {
        "model": {"type": "gpt2", "n_layer": 1, "n_head": 1, "n_embd": 32, "n_positions": 32},
        "tokenizer": "bytes",
        "data": {"train": {"type": "text", "path": "book.txt", "max_length": 32}, "val": {"holdout": 0.1}},
        "optimizer": {"type": "adam", "lr": 0.01},
        "train": {"epochs": 20, "batch_size": 8},
        "log": {"samples": ["<b>"]},
    }
    project.train(config)
    last = json.loads((project.folder / "run/samples.jsonl").read_text().splitlines()[-1])
    assert "b" in last["text"]
    assert {"<b>", last["text"]} <= set(report(project).texts["Generated text"])
