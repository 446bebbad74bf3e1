#!/usr/bin/env python3
"""Times trainer's tokenizers beside the `tokenizers` package, on one thread and 10 MB of mixed text."""

import argparse
import os
import time
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizer_check import REAL_TOKENIZERS, ask, mixed_texts
from tokenizers import Tokenizer

SIZE = 10_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--probe", type=Path, default=Path(__file__).resolve().parents[1] / "build/tests/tokenizer_probe"
    )
    parser.add_argument("--rounds", type=int, default=3, help="each side's best round counts")
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts = mixed_texts(SIZE)
    for name in REAL_TOKENIZERS:
        file = hf_hub_download(name, "tokenizer.json")
        peer = Tokenizer.from_file(file)
        ours = theirs = float("inf")
        for _ in range(arguments.rounds):
            answers = ask(arguments.probe, file, ({"text": text} for text in texts))
            ours = min(ours, sum(answer["seconds"] for answer in answers))
            start = time.perf_counter()
            # This is its fastest call: it keeps no offsets.
            encodings = peer.encode_batch_fast(texts)
            theirs = min(theirs, time.perf_counter() - start)
            if [answer["ids"] for answer in answers] != [encoding.ids for encoding in encodings]:
                raise SystemExit(f"{name}: the ids differ")
        print(f"{name}: {SIZE / ours / 1e6:.1f} MB/s, against {SIZE / theirs / 1e6:.1f}: {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
