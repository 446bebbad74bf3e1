#!/usr/bin/env python3
"""Writes the tokenizers in seeds/, each with a text for it under the key `text` (needs tokenizers)."""

import json
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

SEEDS = Path(__file__).resolve().parent / "seeds"
TEXT = "<s> It's 12 caf\u00e9s,  the cats <x>\n\u732b e\u0301\ufb01"


def write(name, model, trainer, **parts):
    tokenizer = Tokenizer(model)
    for key, part in parts.items():
        setattr(tokenizer, key, part)
    tokenizer.train_from_iterator([TEXT[:-5]], trainer(vocab_size=32, special_tokens=["<unk>", "<s>", "<0xE7>"]))
    tokenizer.add_tokens([AddedToken("<x>", lstrip=True, rstrip=True), AddedToken("the", single_word=True)])
    (SEEDS / f"{name}.tokenizer").write_text(json.dumps(json.loads(tokenizer.to_str()) | {"text": TEXT}) + "\n")


write(
    "byte_level",
    models.BPE(ignore_merges=True),
    trainers.BpeTrainer,
    normalizer=normalizers.Sequence([normalizers.NFKC(), normalizers.Strip(), normalizers.Lowercase()]),
    pre_tokenizer=pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(r"\p{L}+|\s+(?!\S)"), "merged_with_next"),
            pre_tokenizers.Digits(),
            pre_tokenizers.ByteLevel(),
        ]
    ),
    post_processor=processors.RobertaProcessing(("<s>", 1), ("<s>", 1)),
    decoder=decoders.ByteLevel(),
)
write(
    "byte_fallback",
    models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True),
    trainers.BpeTrainer,
    normalizer=normalizers.Sequence([normalizers.Prepend("\u2581"), normalizers.Replace(",", "; ")]),
    pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme="first"),
    post_processor=processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)]),
    decoder=decoders.Sequence(
        [decoders.Replace("\u2581", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
    ),
)
write(
    "word_piece",
    models.WordPiece(unk_token="<unk>"),
    trainers.WordPieceTrainer,
    normalizer=normalizers.BertNormalizer(),
    pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
    post_processor=processors.BertProcessing(("<s>", 1), ("<s>", 1)),
    decoder=decoders.WordPiece(),
)
