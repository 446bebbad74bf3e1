"""Transformers' side of `benchmark.py --generating`: prints the milliseconds of a token. Argument: MODE."""

import sys
import time

import torch
import transformers
from benchmark_workloads import GENERATED_TOKENS, PROMPT, SMOLLM2


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype="float32")
    prompt = transformers.AutoTokenizer.from_pretrained(SMOLLM2)(PROMPT, return_tensors="pt")
    options = {}
    if sys.argv[1] == "compile":
        model.forward = torch.compile(model.forward)
        options = {"cache_implementation": "static", "max_cache_len": 2 * GENERATED_TOKENS}

    def seconds_for(tokens: int) -> float:
        start = time.perf_counter()
        with torch.inference_mode():
            ids = model.generate(**prompt, max_new_tokens=tokens, do_sample=False, **options)
        # Both sides write the same text, so this also shows that trainer did not stop early.
        assert ids.shape[1] == prompt.input_ids.shape[1] + tokens
        return time.perf_counter() - start

    for _ in range(2):
        seconds_for(4)
    print(1000 * (seconds_for(1 + GENERATED_TOKENS) - seconds_for(1)) / GENERATED_TOKENS)


if __name__ == "__main__":
    main()
