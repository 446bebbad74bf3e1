import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import torchvision
import yaml
from conftest import ROOT, TRAINER, downloaded
from hf_models import write_rows
from PIL import Image
from safetensors.torch import save_file

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    """Stand-ins for what the manual asks its reader to bring."""
    folder = tmp_path_factory.mktemp("downloads")
    save_file(torchvision.models.resnet18().state_dict(), folder / "model.safetensors")
    for name, colour in [("cat", "orange"), ("dog", "brown")]:
        (folder / "pets" / name).mkdir(parents=True)
        for index in range(3):
            Image.new("RGB", (40 + index, 30), colour).save(folder / "pets" / name / f"{index}.jpg")
    return folder


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(subprocess.check_output([TRAINER, "schema"]))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_the_examples_work(project, downloads, validator, page):
    if "hf://" in page.read_text() or page.parent.name == "how-to":
        downloaded("HuggingFaceTB/SmolLM2-135M-Instruct", "config.json")
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Ahoy"}]
    write_rows(project.folder / "chats.jsonl", [{"messages": chat}] * 20)
    for path in [ROOT / "configs", ROOT / "scripts", *downloads.iterdir()]:
        (project.folder / path.name).symlink_to(path)
    (project.folder / "build").symlink_to(Path(TRAINER).parent)
    environment = os.environ | {
        "PATH": f"{Path(TRAINER).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "SLURM_ARRAY_TASK_ID": "1",
    }
    runners = {"sh": ["bash", "-euc"], "shell": ["bash", "-nc"], "python": [sys.executable, "-c"]}
    for language, text in blocks_of(page):
        if language == "yaml":
            (project.folder / "small.yaml").write_text(text)
            validator.validate(yaml.safe_load(text))
            command = "sweep" if text.startswith("sweep:") else "train"
            project.run(command, "--config", "configs/synthetic.yaml", "--config", "small.yaml", "--dry-run")
        elif language != "text":
            command = [*runners[language], text]
            subprocess.run(command, cwd=project.folder, env=environment, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    assert page == PAGES[0] or f"({name_of(page)})" in PAGES[0].read_text()


def test_the_schema_accepts_shipped_and_resolved_configs(project, validator):
    for file in [*ROOT.glob("configs/*.yaml"), *ROOT.glob("tests/fixtures/*.yaml")]:
        validator.validate(yaml.safe_load(file.read_text()))
    for file in ROOT.glob("configs/*.yaml"):
        validator.validate(yaml.safe_load(project.run("--config", file, "--print-config").stdout))


@pytest.mark.parametrize(
    "mistake",
    [
        "optimiser: {}",
        "train: {epochs: many}",
        "train: {max_time: 1h30}",
        "sweep: {parameters: {optimizer.lr: {log_uniform: [1, 2, 3]}}}",
        "sweep: {parameters: {optimizer.lr: {loguniform: [1, 2]}}}",
        "sweep: {parameters: {seed: {int: [1, many]}}}",
        "loss: {label_smoothing: lots}",
        "optimizer: {type: sgd, betas: [0.9, 0.99]}",
        "model: {layers: [{type: rleu}]}",
        "model: {layers: [{type: conv2d, kernel_size: [1, 2, 3]}]}",
        "data: {train: {transforms: [{type: resize, interpolation: cubic}]}}",
    ],
)
def test_the_schema_finds_mistakes(validator, mistake):
    assert not validator.is_valid(yaml.safe_load(mistake))
