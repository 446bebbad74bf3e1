"""Mixed text, and trainer's tokenizers as the tests' probe runs them."""

import importlib.util
import json
import random
import subprocess
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

REAL_TOKENIZERS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
]
SPACES = [
    *" \t\n\r\v\f\x1c\x1f\x85\xa0\u1680\u180e\u2028\u2029\u202f\u205f\u2060\u3000\ufeff",
    *map(chr, range(0x2000, 0x200E)),
]
ODDITIES = [
    *(
        "e\u0301",
        "a\u0323\u0307",
        "a\u0307\u0323",
        "\u212b",
        "\u0130",
        "\u1e9e",
        "\u039f\u03a3",
        "\ufb01",
        "\u1100\u1161\u11a8",
    ),
    *("\U0001f468\u200d\U0001f469\u200d\U0001f467", "\U0001f1e8\U0001f1ed", "\u2764\ufe0f", "\U0001f44d\U0001f3fd"),
    *(
        "\x00",
        "\x04",
        "\x7f",
        "\xad",
        "\ufffd",
        "\ue000",
        "\U000f0000",
        "\U00020000",
        "\u00bd",
        "\u0663",
        "\u2167",
        "\uff76\uff9e",
    ),
    *("<|endoftext|>", "<|im_start|>", "[MASK]", "<mask>", "</s>", "'S", "'ll", "1234567", "x" * 150),
]


def package_folder(name: str) -> Path:
    """Finds a package without importing it."""
    spec = importlib.util.find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(name)
    return Path(spec.submodule_search_locations[0])


def mixed_texts(size: int, seed: int = 0) -> list[str]:
    """About `size` bytes of talk in two dozen languages and of Python, with odd characters and spaces strewn in."""
    talk = sorted((package_folder("chatterbot_corpus") / "data").rglob("*.yml"))
    code = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    sources = [[file.read_text(errors="replace") for file in files] for files in (talk, talk, code)]
    draw = random.Random(seed)
    texts: list[str] = []
    while size > 0:
        parts = []
        for _ in range(draw.randrange(1, 60)):
            source = draw.choice(draw.choice(sources))
            start = draw.randrange(len(source) + 1)
            parts.append(source[start : start + draw.randrange(200)])
            parts += draw.choices([*SPACES, *ODDITIES, chr(draw.randrange(0x1F600, 0x1F650))], k=draw.randrange(4))
        texts.append("".join(parts))
        size -= len(texts[-1].encode())
    return texts


def ask(probe: Path, folder: Path | str, requests: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    result = subprocess.run([probe, folder], input=lines.encode(), capture_output=True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr.decode())
    return [json.loads(line) for line in result.stdout.splitlines()]
