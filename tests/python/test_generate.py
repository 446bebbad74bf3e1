"""`trainer generate` against Transformers."""

import collections

import hf_models as m
import pytest
import torch
import transformers as hf
from conftest import downloaded

BEYOND_THE_TOKENIZER = list(range(259, m.VOCABULARY))


def start(project, path="base", *overrides):
    m.write_rows(project.folder / "rows.jsonl", [{"text": "Hello there"}])
    project.train(m.config_for(path, lr=0), *overrides)


def continuation(model, tokenizer, ids, count, **options):
    result = model.generate(torch.tensor([ids]), max_new_tokens=count, do_sample=False, **options)
    return tokenizer.decode(result[0, len(ids) :], skip_special_tokens=True) + "\n"


def check_greedy(project, family, *overrides):
    model, tokenizer = m.write_model(project.folder / "base", family).eval(), m.byte_tokenizer()
    start(project, "base", *overrides)
    for prompt in ("a", "x" * 33, "the cat sat on the caf\u00e9 " * 3):
        options = {"suppress_tokens": BEYOND_THE_TOKENIZER, "eos_token_id": 256}
        expected = continuation(model, tokenizer, tokenizer(prompt).input_ids, 20, **options)
        assert project.run("generate", "run", "--prompt", prompt, "--max-new-tokens", 20).stdout == expected


@pytest.mark.parametrize("family", m.DECODERS)
def test_greedy_text_is_transformers(project, family):
    check_greedy(project, family)


def test_greedy_text_is_transformers_on_the_emulated_gpu(emulated_gpu):
    check_greedy(emulated_gpu, "llama", "device=cuda")


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_model_says_the_same(project, name):
    folder = downloaded(name, "*config.json", "tokenizer.json", "model.safetensors")
    model, tokenizer = (
        hf.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32),
        hf.AutoTokenizer.from_pretrained(folder),
    )
    start(project, f"hf://{name}", "model.lora={}")
    prompt, flags = "What is the capital of France?", ["--chat"] if tokenizer.chat_template else []
    message = [{"role": "user", "content": prompt}]
    ids = (tokenizer.apply_chat_template(message, add_generation_prompt=True) if flags else tokenizer(prompt)).input_ids
    ours = project.run("generate", "run", "--prompt", prompt, "--max-new-tokens", 24, *flags).stdout
    assert ours == continuation(model, tokenizer, ids, 24)


def with_fixed_logits(project, chances):
    """A model that ignores its input."""
    model = m.write_model(project.folder / "base", "gpt2", tie_word_embeddings=False, n_positions=2048, n_layer=1)
    with torch.no_grad():
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.fill_(1)
        model.lm_head.weight.fill_(-5)
        for token, chance in chances.items():
            token = token if isinstance(token, int) else m.byte_tokenizer()(token).input_ids[0]
            model.lm_head.weight[token] = torch.tensor(chance).log() / 24
    model.save_pretrained(project.folder / "base")
    start(project)
    return lambda *flags: project.run("generate", "run", "--prompt", "", "--max-new-tokens", 2000, *flags).stdout[:-1]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--temperature", 1], [0.5, 0.3, 0.2]),
        (["--temperature", 0.5], [25 / 38, 9 / 38, 4 / 38]),
        (["--top-k", 2], [5 / 8, 3 / 8, 0]),
        (["--top-p", 0.55], [5 / 8, 3 / 8, 0]),
        (["--top-k", 2, "--top-p", 0.55], [1, 0, 0]),
        ([], [1, 0, 0]),
    ],
)
def test_sampling_follows_the_chances_and_never_leaves_the_tokenizer(project, flags, expected):
    counts = collections.Counter(with_fixed_logits(project, {"a": 0.5, "b": 0.3, "c": 0.2, 270: 100.0})(*flags))
    assert counts.total() == 2000
    assert [counts[letter] / 2000 for letter in "abc"] == pytest.approx(expected, abs=0.04)


def test_the_seed_decides_the_sample(project):
    generate = with_fixed_logits(project, {"a": 0.5, "b": 0.5})
    assert generate("--top-k", 9, "--seed", 1) == generate("--top-k", 9, "--seed", 1) != generate("--top-k", 9)


def test_limits_are_named(project):
    m.write_model(project.folder / "base", "gpt2", eos_token_id=None)
    start(project)
    assert "positions for 128" in project.run("generate", "run", "--prompt", "x" * 128, status=2).stderr
    assert "must be numbers" in project.run("generate", "run", "--prompt", "x", "--temperature", "nan", status=2).stderr
    assert "stopped after 128 tokens" in project.run("generate", "run", "--prompt", "x" * 126).stderr
    m.write_rows(project.folder / "rows.jsonl", [{"text": "a", "label": 1}])
    project.train(m.config_for(), "model.num_classes=2")
    assert "only a language model" in project.run("generate", "run", "--prompt", "a", status=2).stderr
