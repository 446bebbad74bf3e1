"""Transformers' side of `benchmark.py --generating`: prints the milliseconds of a token, and then the text.

Argument: MODE.
"""

import sys
import time

import torch
import transformers
from benchmark_workloads import GENERATED_TOKENS, PROMPT, SMOLLM2


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype="float32")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2)
    prompt = tokenizer(PROMPT, return_tensors="pt")
    options = {}
    if sys.argv[1] == "compile":
        model.forward = torch.compile(model.forward)
        options = {"cache_implementation": "static", "max_cache_len": 2 * GENERATED_TOKENS}

    seconds = []
    # The first two calls warm it up.
    for tokens in (4, 4, 1, 1 + GENERATED_TOKENS):
        start = time.perf_counter()
        with torch.inference_mode():
            ids = model.generate(**prompt, max_new_tokens=tokens, do_sample=False, **options)
        seconds.append(time.perf_counter() - start)
    new_ids = ids[0, prompt.input_ids.shape[1] :]
    assert len(new_ids) == 1 + GENERATED_TOKENS
    print(1000 * (seconds[3] - seconds[2]) / GENERATED_TOKENS)
    print(tokenizer.decode(new_ids))


if __name__ == "__main__":
    main()
