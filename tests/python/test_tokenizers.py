"""Tokenizers against the `tokenizers` package."""

import json
import random

import pytest
from conftest import PROBE, downloaded
from tokenizer_check import ODDITIES, REAL_TOKENIZERS, SPACES, ask, mixed_texts
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


@pytest.fixture(scope="module")
def ten_megabytes():
    return mixed_texts(10_000_000)


@pytest.fixture(scope="module")
def texts():
    draw = random.Random(1)
    parts = [*SPACES, *ODDITIES, *" ab.,1" * 5, "<s>", "<x>", "the", "\u2581", "\uac00\u11a7", "\u732b\u3002"]
    return ["", *mixed_texts(60_000, 1), *("".join(draw.choices(parts, k=draw.randrange(8))) for _ in range(1500))]


def check_same(file, texts):
    peer = Tokenizer.from_file(str(file))
    expected = peer.encode_batch_fast(texts)
    for text, ours, theirs in zip(texts, ask(PROBE, file, ({"text": text} for text in texts)), expected, strict=True):
        assert ours.get("ids") == theirs.ids, (ours.get("error"), text)
    draw = random.Random(0)
    lists = [encoding.ids for encoding in expected[:200]]
    lists += [draw.choices(range(min(peer.get_vocab_size(), 2000)), k=6) for _ in range(500)]
    assert [answer["text"] for answer in ask(PROBE, file, ({"ids": ids} for ids in lists))] == peer.decode_batch(lists)


@pytest.mark.parametrize("name", REAL_TOKENIZERS)
def test_real_tokenizers_give_the_same_ids(name, ten_megabytes, texts):
    check_same(downloaded(name, "tokenizer*.json") / "tokenizer.json", texts + ten_megabytes)


def trained(texts, model=None, **parts):
    tokenizer = Tokenizer(model or models.BPE(unk_token="<unk>"))
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    special = ["<unk>", "<s>", "</s>"]
    options = {"vocab_size": 700, "special_tokens": special, "limit_alphabet": 300, "show_progress": False}
    is_bpe = isinstance(tokenizer.model, models.BPE)
    if is_bpe and tokenizer.model.end_of_word_suffix:
        options["end_of_word_suffix"] = tokenizer.model.end_of_word_suffix
    tokenizer.train_from_iterator(texts[:8], (trainers.BpeTrainer if is_bpe else trainers.WordPieceTrainer)(**options))
    return tokenizer


def saved(tokenizer, folder):
    file = folder / "tokenizer.json"
    file.write_text(tokenizer if isinstance(tokenizer, str) else tokenizer.to_str())
    return file


def with_byte_fallback(tokenizer):
    description = json.loads(tokenizer.to_str())
    vocabulary = description["model"]["vocab"]
    vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    description["model"] |= {"byte_fallback": True, "fuse_unk": True}
    return json.dumps(description)


@pytest.mark.parametrize(
    "parts",
    [
        {"normalizer": normalizers.Sequence([normalizers.Prepend("\u2581"), normalizers.Replace(" ", "\u2581")])},
        {"pre_tokenizer": pre_tokenizers.Metaspace(prepend_scheme="first", split=False)},
        {"pre_tokenizer": pre_tokenizers.Metaspace(prepend_scheme="always")},
    ],
)
def test_bpe_with_byte_fallback(tmp_path, texts, parts):
    decoder = decoders.Sequence(
        [decoders.Replace("\u2581", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
    )
    start = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    check_same(
        saved(with_byte_fallback(trained(texts, decoder=decoder, post_processor=start, **parts)), tmp_path), texts
    )


def test_the_parts_of_llama3_and_qwen(tmp_path, texts):
    words = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(LLAMA3_WORDS), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    start = processors.Sequence([processors.ByteLevel(), processors.TemplateProcessing("<s> $A", None, [("<s>", 1)])])
    parts = {"normalizer": normalizers.NFC(), "pre_tokenizer": words, "decoder": decoders.ByteLevel()}
    check_same(saved(trained(texts, models.BPE(ignore_merges=True), post_processor=start, **parts), tmp_path), texts)


@pytest.mark.parametrize(
    "parts",
    [
        *({"normalizer": form()} for form in (normalizers.NFD, normalizers.NFKC, normalizers.NFKD)),
        {
            "normalizer": normalizers.Sequence(
                [normalizers.Strip(), normalizers.Lowercase(), normalizers.StripAccents()]
            )
        },
        {"normalizer": normalizers.Replace(Regex(" {2,}"), " ")},
        *({"pre_tokenizer": pre_tokenizers.Split(Regex("[. ]"), behavior)} for behavior in BEHAVIORS),
        *({"pre_tokenizer": pre_tokenizers.Split(" ", behavior, invert=True)} for behavior in BEHAVIORS),
        {"pre_tokenizer": pre_tokenizers.Split(Regex(r"[\p{Han}\[]+|\p{Lu}+"), "removed")},
        {"pre_tokenizer": pre_tokenizers.Whitespace()},
        {"pre_tokenizer": pre_tokenizers.WhitespaceSplit(), "model": models.BPE(end_of_word_suffix="</w>")},
        {"pre_tokenizer": pre_tokenizers.Punctuation()},
        {"pre_tokenizer": pre_tokenizers.Digits()},
        {"pre_tokenizer": pre_tokenizers.ByteLevel(add_prefix_space=True)},
        {"pre_tokenizer": pre_tokenizers.Metaspace(), "decoder": decoders.Metaspace()},
        {"pre_tokenizer": pre_tokenizers.BertPreTokenizer(), "model": models.WordPiece(unk_token="<unk>")},
    ],
    ids=str,
)
def test_each_part(tmp_path, texts, parts):
    check_same(saved(with_byte_fallback(trained(texts, **parts)), tmp_path), texts)


def test_added_tokens(tmp_path, texts):
    tokenizer = trained(texts, normalizer=normalizers.Lowercase())
    tokenizer.add_tokens(
        [
            AddedToken("<x>", lstrip=True, rstrip=True, normalized=False),
            AddedToken("THE", single_word=True),
            AddedToken("12", normalized=False),
            AddedToken("1234", normalized=False),
        ]
    )
    check_same(saved(tokenizer, tmp_path), texts)


@pytest.mark.parametrize("name", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base"])
def test_pairs_are_cut_alike(name):
    file = downloaded(name, "tokenizer*.json") / "tokenizer.json"
    peer = Tokenizer.from_file(str(file))
    for length in (9, 10):
        peer.enable_truncation(length)
        pairs = [(" a" * first, " b" * second) for first in range(1, 12) for second in range(1, 12)]
        answers = ask(PROBE, file, ({"text": a, "pair": b, "max_length": length} for a, b in pairs))
        for ours, theirs in zip(answers, peer.encode_batch(pairs), strict=True):
            assert (ours["ids"], ours["type_ids"]) == (theirs.ids, theirs.type_ids)


def test_merges_may_be_strings_or_pairs_and_the_type_missing(tmp_path, texts):
    description = json.loads(trained(texts, pre_tokenizer=pre_tokenizers.ByteLevel()).to_str())
    assert isinstance(description["model"]["merges"][0], list)
    description["model"]["merges"] = [" ".join(pair) for pair in description["model"]["merges"]]
    del description["model"]["type"]
    check_same(saved(json.dumps(description), tmp_path), texts)


def test_bytes_that_the_vocabulary_lacks_are_left_out():
    file = downloaded("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer*.json") / "tokenizer.json"
    check_same(file, [f"a{chr(code)}b" for code in [*range(0x300), 0x40000, 0x80000, 0xC0000, 0x100000]])
    assert ask(PROBE, file, [{"text": "\x04"}])[0]["ids"] == []


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model": {"type": "Unigram", "vocab": []}}, "the model Unigram"),
        ({"normalizer": {"type": "Precompiled"}}, "the normalizer Precompiled"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "the pre_tokenizer UnicodeScripts"),
        *(
            ({"normalizer": {"type": "Replace", "pattern": {"Regex": pattern}, "content": ""}}, pattern)
            for pattern in (r"\w+", "(?m)a.", "[a[0-9]]", "a{,2}", "^", r"(?=\d)")
        ),
        ({"post_processor": {"type": "Other"}}, "the post_processor Other"),
        ({"decoder": {"type": "CTC"}}, "the decoder CTC"),
        ({"model": {"vocab": {}, "merges": [], "dropout": 0.1}}, "dropout"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, change, named):
    file = saved(json.dumps({"model": {"vocab": {}, "merges": []}} | change), tmp_path)
    error = ask(PROBE, file, [{"text": "a"}])[0]["error"]
    assert named in error
    assert "is not supported" in error
