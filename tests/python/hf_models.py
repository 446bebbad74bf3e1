"""Tiny models that Transformers writes, and what PyTorch makes of them."""

import copy
import json
import random

import numpy as np
import torch
import transformers as hf
from safetensors.torch import load_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
VOCABULARY = 272
LLAMA = {
    "vocab_size": VOCABULARY,
    "hidden_size": 24,
    "intermediate_size": 40,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
}
ENCODER = {"hidden_size": 24, "intermediate_size": 40, "num_hidden_layers": 2, "num_attention_heads": 2}
NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
CONFIGS = {
    "gpt2": {"vocab_size": VOCABULARY, "n_embd": 24, "n_layer": 2, "n_head": 3, "n_positions": 128}
    | {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0, "bos_token_id": 256, "eos_token_id": 256},
    "llama": LLAMA | {"tie_word_embeddings": True, "pad_token_id": 256, "eos_token_id": 256},
    "qwen2": LLAMA,
    "qwen3": LLAMA | {"head_dim": 10},
    "bert": ENCODER | NO_DROPOUT | {"vocab_size": VOCABULARY, "max_position_embeddings": 128},
    "distilbert": {"vocab_size": VOCABULARY, "dim": 24, "hidden_dim": 40, "n_layers": 2, "n_heads": 2}
    | {"dropout": 0, "attention_dropout": 0, "seq_classif_dropout": 0, "max_position_embeddings": 128},
    "vit": ENCODER | {"image_size": 12, "patch_size": 4},
    "resnet": {"embedding_size": 8, "hidden_sizes": [16, 24], "depths": [1, 2]},
}
DECODERS = ["gpt2", "llama", "qwen2", "qwen3"]
ENCODERS = ["bert", "distilbert"]
VISION = ["vit", "resnet"]
WORDS = ["a", "cat", "sat", "on", "the", "caf\u00e9", "\u732b", "42", "\n"]


def byte_tokenizer(single="$A", pair="$A $B:1", template=CHATML):
    """Its end token is also its padding."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_end|>", "<|im_start|>", "<s>"])
    tokenizer.post_processor = processors.TemplateProcessing(single, pair, [("<s>", 258), ("<|im_end|>", 256)])
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token="<s>",
        eos_token="<|im_end|>",
        pad_token="<|im_end|>",
        chat_template=template,
    )


def auto_class(family, classifies=False):
    if family in VISION:
        return hf.AutoModelForImageClassification
    return hf.AutoModelForSequenceClassification if classifies or family in ENCODERS else hf.AutoModelForCausalLM


def write_model(folder, family, *, classifies=False, tokenizer=None, **changes):
    """Every tensor is random and large enough to matter, also the biases and the norms' weights."""
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(family, **(CONFIGS[family] | {"num_labels": 3} | changes))
    model = auto_class(family, classifies).from_config(config)
    with torch.no_grad():
        for tensor in model.parameters():
            tensor += 0.15 * torch.randn_like(tensor)
    model.save_pretrained(folder)
    if family in ENCODERS:
        tokenizer = tokenizer or byte_tokenizer("<s> $A <|im_end|>", "<s> $A <|im_end|> $B:1 <|im_end|>:1")
    if family not in VISION:
        (tokenizer or byte_tokenizer()).save_pretrained(folder)
    return model


def sentences(count, seed=0):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=draw.randrange(1, 9))) + "." for _ in range(count)]


def write_rows(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def language_loss(model, samples):
    """The mean over all targets. A sample is its ids, and the positions that are targets."""
    total = count = 0
    for ids, targets in samples:
        targets = [position for position in targets if position > 0]
        ids = torch.tensor(ids)
        logits = model(input_ids=ids[None]).logits[0]
        total += torch.nn.functional.cross_entropy(logits[[at - 1 for at in targets]], ids[targets], reduction="sum")
        count += len(targets)
    return total / count


def whole_texts(tokenizer, texts):
    return [(ids := [*tokenizer(text).input_ids, tokenizer.eos_token_id], range(len(ids))) for text in texts]


def class_logits(model, tokenizer, rows):
    def of(row):
        types = {"return_token_type_ids": model.config.model_type == "bert"}
        return model(**tokenizer(row["text"], row.get("text_pair"), return_tensors="pt", **types)).logits

    return torch.cat([of(row) for row in rows])


def sgd_step(model, loss_of, lr, dtype=torch.float64):
    """The loss, the gradient's norm, and the model after one update."""
    model = copy.deepcopy(model).to(dtype).train()
    loss = loss_of(model)
    loss.backward()
    trained = [tensor for tensor in model.parameters() if tensor.grad is not None]
    norm = torch.nn.utils.get_total_norm([tensor.grad for tensor in trained])
    torch.optim.SGD(trained, lr=lr, weight_decay=0.1).step()
    return loss.item(), norm.item(), model.eval()


def config_for(path="base", data="rows.jsonl", *, samples=8, batch=2, lr=0.1, **source):
    """One update of SGD on all samples."""
    return {
        "model": {"type": "pretrained", "path": str(path)},
        "data": {"train": {"type": "text", "path": data, **source}, "shuffle": False},
        "optimizer": {"type": "sgd", "lr": lr, "weight_decay": 0.1},
        "train": {"steps": 1, "batch_size": batch, "global_batch_size": samples},
    }


def tensors_in(project, run="run"):
    return load_file(sorted((project.folder / run / "checkpoints").glob("step*"))[-1])


def predicted_logits(project, rows):
    write_rows(project.folder / "new.jsonl", rows)
    return torch.from_numpy(project.predict("new.jsonl"))


def assert_close(ours, theirs, tolerance=1e-4):
    ours, theirs = (np.asarray(torch.as_tensor(values).detach(), np.float64) for values in (ours, theirs))
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()
