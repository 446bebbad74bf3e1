"""The `text` and `tokens` sources: which tokens a model sees, and which are its targets."""

import csv
import datetime
import json
import math
import os
import re

import hf_models as m
import numpy as np
import pytest
import torch
import transformers as hf
from conftest import downloaded
from exported_check import export
from tokenizer_check import mixed_texts, package_folder
from tokenizers import Tokenizer


class Text:
    def __init__(self, project, tokenizer=None):
        self.project, self.tokenizer = project, tokenizer or m.byte_tokenizer()
        self.model = m.write_model(project.folder / "base", "llama", tokenizer=self.tokenizer)

    def row(self, rows, *arguments, **source):
        """The first update's metrics, on all of the samples."""
        if rows is not None:
            m.write_rows(self.project.folder / "rows.jsonl", rows)
        return self.project.train(m.config_for(samples=64, **source), *arguments)["train"]

    def marked(self, text):
        """A sample from a text whose targets stand in square brackets."""
        ids, targets = [], []
        for index, part in enumerate(re.split(r"[][]", text)):
            part = self.tokenizer(part, add_special_tokens=False).input_ids
            targets += range(len(ids), len(ids) + len(part)) if index % 2 else []
            ids += part
        return ids, targets

    def loss(self, *texts):
        return pytest.approx(m.language_loss(self.model, map(self.marked, texts)).item(), rel=1e-5)


@pytest.fixture
def text(project):
    return Text(project)


def chat(*contents):
    return [{"role": ["user", "assistant"][index % 2], "content": content} for index, content in enumerate(contents)]


CHAT = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n[Ho<|im_end|>]\n"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"text": "ab c"}, "[ab c<|im_end|>]"),
        ({"text": "ab<|im_end|>"}, "[ab<|im_end|>]"),
        ({"prompt": "Q: ", "completion": "yes", "text": None}, "Q: [yes<|im_end|>]"),
        ({"instruction": "Add", "input": "1 2", "output": "3"}, "Add\n1 2\n[3<|im_end|>]"),
        ({"instruction": "Add", "input": "", "output": "3", "text": "other"}, "Add\n[3<|im_end|>]"),
        ({"messages": chat("Hi", "Ho", "Hi", "Ho")}, CHAT * 2),
        ({"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Ho"}]}, CHAT),
        ({"system": "Be", "instruction": "Add", "output": "3"}, "Be\nAdd\n[3<|im_end|>]"),
        ({"system": "Be", "messages": chat("Hi", "Ho")}, "<|im_start|>system\nBe<|im_end|>\n" + CHAT),
        ({"messages": chat("Hi", [{"type": "text", "text": part} for part in "Ho"])}, CHAT),
        (
            {"messages": [message | {"weight": at // 2} for at, message in enumerate(chat("Hi", "Ho", "Hi", "Ho"))]},
            re.sub(r"[][]", "", CHAT) + CHAT,
        ),
        ({"messages": chat("", "", "Hi", "Ho")[1:]}, "<|im_start|>assistant\n[<|im_end|>]\n" + CHAT),
        ({"prompt": chat("Hi", "Ho", "Hi"), "completion": chat("", "Ho")[1:]}, re.sub(r"[][]", "", CHAT) + CHAT),
    ],
)
def test_the_targets_of_each_form(text, row, expected):
    assert text.row([row, {"text": "a longer one, for padding"}])["loss"] == text.loss(
        expected, "[a longer one, for padding<|im_end|>]"
    )


def test_an_overfitted_model_stops_although_the_end_token_is_the_padding(text):
    assert text.tokenizer.pad_token_id == text.tokenizer.eos_token_id
    rows = [{"messages": chat("Hi", "Ho")}, {"messages": chat("Bye", "Until tomorrow")}]
    assert text.row(rows, "optimizer={type: adam, lr: 0.01}", "train.steps=150")["accuracy"] == 1
    assert text.project.run("generate", "run", "--chat", "--prompt", "Hi").stdout == "Ho\n"


def test_packed_samples_do_not_see_each_other(text):
    second = {"text": "the second"}
    for first in ("one", "another first one"):
        rows = [{"text": first}, second]
        assert text.row(rows, packing=True)["samples"] == 1
        assert text.row(rows, packing=True)["loss"] == text.loss(f"[{first}<|im_end|>]", "[the second<|im_end|>]")


def test_tokens_weigh_the_same_however_they_are_batched(text):
    rows = [{"prompt": "one", "completion": ""}, {"prompt": "nine", "completion": "12345678"}]
    samples = ["one[<|im_end|>]", "nine[12345678<|im_end|>]"]
    loss, norm, _ = m.sgd_step(text.model, lambda model: m.language_loss(model, map(text.marked, samples)), 0)
    m.write_rows(text.project.folder / "rows.jsonl", rows)
    for batch, ranks in [(2, 1), (1, 1), (1, 2)]:
        config = m.config_for(samples=2, batch=batch, lr=0)
        config["data"]["val"] = config["data"]["train"]
        summary = text.project.train(config, "--ranks", ranks)
        assert summary["train"]["grad_norm"] == pytest.approx(norm, rel=1e-4)
        for row in (summary["train"], summary["val"]):
            assert (row["loss"], row["perplexity"]) == (
                pytest.approx(loss, rel=1e-5),
                pytest.approx(math.exp(loss), rel=1e-4),
            )
    assert json.loads((text.project.folder / "run/metrics.jsonl").read_text().splitlines()[0])["tokens_per_second"] > 0


def test_long_samples_are_cut_and_counted(text):
    lost = {"prompt": "x" * 8, "completion": "y"}
    assert text.row([lost, {"text": "0123456789"}, {"text": "ab"}], max_length=8)["loss"] == text.loss(
        "[01234567]", "[ab<|im_end|>]"
    )
    assert "cut 1 of 2 samples to 8 tokens" in text.project.log()
    assert "dropped 1 sample with no target" in text.project.log()
    m.write_rows(text.project.folder / "rows.jsonl", [lost])
    assert "none of its 1 sample has a target" in text.project.refusal(m.config_for(max_length=8))


def test_there_is_one_start_token(project):
    text = Text(project, m.byte_tokenizer("<s> $A", template="{{ bos_token }}" + m.CHATML))
    rows = [{"messages": chat("Hi", "Ho")}, {"text": "ab"}, {"text": "<s>cd"}]
    assert text.row(rows, "optimizer.lr=0")["loss"] == text.loss("<s>" + CHAT, "<s>[ab<|im_end|>]", "<s>[cd<|im_end|>]")
    for flags, prompt in [(["--chat"], "<s>" + CHAT.split("[")[0]), ([], "<s>Hi")]:
        ids = torch.tensor([text.marked(prompt)[0]])
        theirs = text.model.generate(ids, max_new_tokens=9, suppress_tokens=list(range(259, m.VOCABULARY)))
        ours = project.run("generate", "run", "--prompt", "Hi", "--max-new-tokens", 9, *flags).stdout
        assert ours == text.tokenizer.decode(theirs[0, ids.shape[1] :], skip_special_tokens=True) + "\n"


def test_a_token_across_the_seam_is_a_target(project):
    tokenizer = hf.AutoTokenizer.from_pretrained(downloaded("openai-community/gpt2", "tok*.json", "config.json"))
    assert (tokenizer("Answer: ").input_ids[-1], tokenizer("Answer: yes").input_ids[-1]) == (220, 3763)
    model = m.write_model(project.folder / "base", "gpt2", tokenizer=tokenizer, vocab_size=50257)
    m.write_rows(project.folder / "rows.jsonl", [{"prompt": "Answer: ", "completion": "yes"}])
    expected = m.language_loss(model, [([33706, 25, 3763, 50256], [2, 3])]).item()
    assert project.train(m.config_for())["train"]["loss"] == pytest.approx(expected, rel=1e-5)


def test_a_template_that_rewrites_earlier_turns(project):
    template = (package_folder("trl") / "chat_templates/qwen3.jinja").read_text()
    text = Text(project, m.byte_tokenizer(template=template))
    rows = [{"messages": chat("Hi", "<think>a</think>Ho", "Hi", "<think>b</think>Ho")}]
    assert text.row(rows)["loss"] == text.loss(CHAT + CHAT.replace("[", "[<think>\nb\n</think>\n\n"))


@pytest.mark.parametrize(
    ("template", "row", "message"),
    [
        ("{{ messages | map(attribute='content') | join }}", {}, "cannot tell where message 2 lies"),
        (m.CHATML.replace("<|im_end|>", ""), {}, "the chat template ends no reply with a special token"),
        (m.CHATML, {"tools": [{"name": "f"}]}, "it has tools, which the chat template does not write"),
        (m.CHATML, {"messages": [{"role": "assistant", "tool_calls": [{"name": "f"}]}]}, "it has tool_calls"),
        (
            m.CHATML.replace("in messages", "in messages if m.role != 'system'"),
            {"system": "Be brief"},
            "message 1: the chat template writes nothing for the role system",
        ),
        (m.CHATML, {"messages": chat([{"type": "image"}], "Ho")}, "message 1: each part of its content must be"),
    ],
    ids=range(6),
)
def test_a_chat_that_the_template_would_garble_is_refused(project, template, row, message):
    Text(project, m.byte_tokenizer(template=template))
    m.write_rows(project.folder / "rows.jsonl", [{"text": "fine"}, {"messages": chat("Hi", "Ho")} | row])
    assert f"rows.jsonl:2: {message}" in project.refusal(m.config_for())


def test_the_date_is_that_of_the_first_launch(project, monkeypatch):
    text = Text(project, m.byte_tokenizer(template="{{ strftime_now('%d') }}" + m.CHATML))
    # These two zones are a whole day apart.
    monkeypatch.setenv("TZ", "WEST+11")
    day = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=-11))).strftime("%d")
    first = text.row([{"messages": chat("Hi", "Ho")}], "optimizer.lr=0")["loss"]
    assert first == text.loss(day + CHAT)
    monkeypatch.setenv("TZ", "EAST-13")
    assert json.loads(project.run("--resume", "run", "train.steps=2").stdout)["train"]["loss"] == first


def test_a_linked_folder_is_read_once(text):
    for name in ["rows", "elsewhere"]:
        (text.project.folder / name).mkdir()
    m.write_rows(text.project.folder / "elsewhere/a.jsonl", [{"text": "some words"}])
    (text.project.folder / "rows/link").symlink_to("../elsewhere")
    (text.project.folder / "elsewhere/back").symlink_to("../rows")
    (text.project.folder / "rows/latest").symlink_to("link")
    linked = text.row(None, "optimizer.lr=0", data="rows")
    assert linked == text.row([{"text": "some words"}], "optimizer.lr=0")
    assert linked["samples"] == 1


def test_a_workbook_named_as_a_table_is_called_one(text):
    (text.project.folder / "book.csv").write_bytes(b"PK\3\4\0\0\xff")
    assert "book.csv is a workbook" in text.project.refusal(m.config_for(data="book.csv"))


def test_what_is_not_read_is_named(text):
    (text.project.folder / "rows").mkdir()
    m.write_rows(text.project.folder / "rows/a.jsonl", [{"instruction": "a", "context": "b", "output": "c"}])
    (text.project.folder / "rows/b.jsonl.gz").write_bytes(b"")
    text.row(None, data="rows")
    assert "these are not read: b.jsonl.gz\n" in text.project.log()
    assert "these fields are not read: context\n" in text.project.log()


@pytest.mark.parametrize("source", ["text", "tokens"])
def test_each_split_takes_the_files_that_are_named_for_it(text, source):
    (text.project.folder / "all").mkdir()
    for name, count in [("web_train_1", 2), ("web_train_2", 3), ("web_val_0", 1)]:
        m.write_rows(text.project.folder / f"all/{name}.jsonl", [{"text": "a"}] * count)
        np.arange(1, 8 * count + 2, dtype=np.uint16).tofile(text.project.folder / f"all/{name}.bin")
    config = m.config_for(data="all", samples=64, max_length=8, type=source)
    config["data"]["val"] = config["data"]["train"]
    summary = text.project.train(config)
    assert (summary["train"]["samples"], summary["val"]["samples"]) == (5, 1)


def test_an_end_token_that_has_no_id_is_refused(text):
    (text.project.folder / "base/tokenizer_config.json").write_text('{"eos_token": "<end>"}')
    m.write_rows(text.project.folder / "rows.jsonl", [{"text": "a"}])
    assert "its eos_token is <end>, which tokenizer.json does not have" in text.project.refusal(m.config_for())


def test_documents_are_joined_and_cut(text):
    (text.project.folder / "docs/b").mkdir(parents=True)
    for name, content in [("a.txt", "first one\n"), ("b/c.txt", "second"), ("d.txt", ""), ("notes.md", "not this")]:
        (text.project.folder / "docs" / name).write_text(content)
    expected = text.loss("[first one]", "[e\n<|im_end|>second]", "[d<|im_end|>]")
    assert text.row(None, data="docs", max_length=8)["loss"] == expected


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-bert/bert-base-uncased"])
def test_a_large_document_gets_the_ids_of_the_whole(project, token_cache, name):
    folder = downloaded(name, "tok*.json")
    document = re.sub("[\0\r]", "", "".join(mixed_texts(1_500_000, 2)))
    (project.folder / "text.txt").write_text(document)
    config = m.config_for(data="text.txt", max_length=8) | {"tokenizer": folder}
    project.train(config | {"model": {"type": "gpt2", "n_embd": 4, "n_head": 1, "n_layer": 1}})
    expected = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(document).ids
    [file] = (file for file in token_cache.glob("tokens/*") if file.suffix != ".lock")
    assert np.fromfile(file, np.uint32, len(expected)).tolist() == expected


def test_the_cache_goes_by_content(text, token_cache):
    def files():
        return {file.name: file.stat().st_mtime_ns for file in token_cache.glob("tokens/*") if file.suffix != ".lock"}

    first = text.row([{"text": "abc"}])
    before = files()
    times = (text.project.folder / "rows.jsonl").stat()
    (text.project.folder / "rows.jsonl").rename(text.project.folder / "moved.jsonl")
    assert (text.row(None, data="moved.jsonl"), files()) == (first, before)
    os.truncate(token_cache / "tokens" / next(iter(before)), 20)
    assert text.row(None, data="moved.jsonl") == first
    m.write_rows(text.project.folder / "rows.jsonl", [{"text": "abd"}])
    os.utime(text.project.folder / "rows.jsonl", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert text.row(None)["loss"] == text.loss("[abd<|im_end|>]")


def test_files_as_people_save_them(text):
    rows = [{"text": 'caf\u00e9, "two"\nlines ]}'}, {"text": " b\\"}]
    clean = text.row(rows)
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    for name, content in {
        "marked.jsonl": ("\ufeff" + "\r\n\r\n".join(lines)).encode(),
        "wide.JSONL": "\n".join(lines).encode("utf-16"),
        "windows.jsonl": "\n".join(lines).encode("cp1252"),
        "joined.jsonl": "".join(f"\ufeff{line}\n" for line in lines).encode(),
        "list.json": json.dumps(rows, indent=2).encode(),
        "table.csv": b'id;Text\r\n1;"caf\xe9, ""two""\r\nlines ]}"\r\n2;" b\\" \r\n',
    }.items():
        (text.project.folder / name).write_bytes(content)
        assert text.row(None, data=name) == clean, name
        assert ("read as Windows-1252" in text.project.log()) == (name in ("windows.jsonl", "table.csv"))
    assert text.row([{"body": row["text"], "text": "other"} for row in rows], text_column="body") == clean


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b"', "a.jsonl:3: it is not valid JSON"),
        ("a.jsonl", b'{"text": "a"}\n{"txt": "b"}', "a.jsonl:2: the field text is missing; the row has txt"),
        ("a.jsonl", b'{"text": 5}', "a.jsonl:1: the field text must be text, not int"),
        ("a.jsonl", b'"a"', "a.jsonl:1: a row must be an object"),
        ("a.jsonl", b'{"prompt": "a"}', "the field completion is missing"),
        (
            "a.jsonl",
            b'{"messages": [{"role": "asistant", "content": "a"}]}',
            'message 1: the role "asistant" is unknown',
        ),
        ("a.jsonl", b'{"messages": [{"role": "user", "content": null}]}', "message 1: the field content is null"),
        ("a.json", b'[\n{"text": "a"},\n{"text": null}]', "a.json:3: the field text is null"),
        ("a.json", b'[{"text": "a"},', "the list is not closed"),
        ("a.jsonl", b"[" * 200 + b"]" * 200, "nested deeper than the limit"),
        ("a.txt", "\u00e9\n\u00e9".encode() + b"\xff", "a.txt:2: this is not UTF-8"),
        ("a.txt", b"", "it holds no text"),
        ("a.jsonl", b'{"text": "a", "score": NaN}', "no None, NaN or Infinity"),
        ("a.jsonl.txt", b'{"text": "a"}', "its name must end in .jsonl"),
        ("a.tsv", b'text\tid\n"Open\t1\nand" closed\t2\n', "a.tsv, line 2: text follows the quote"),
        ("a.pdf", b"%PDF-1.4", "save it as plain text"),
        ("a.parquet", b"PAR1", "write it as JSON Lines"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(text, name, content, message):
    (text.project.folder / name).write_bytes(content)
    assert message in text.project.refusal(m.config_for(data=name))


def test_token_files(text):
    ids = np.arange(200) * 7 % 250 + 1
    expected = m.language_loss(
        text.model, [(part := ids[at : at + 65].tolist(), range(len(part))) for at in range(0, 200, 64)]
    )

    def source(content, **keys):
        (text.project.folder / "ids.bin").write_bytes(content)
        config = m.config_for()
        config["data"]["train"] = {"type": "tokens", "path": "ids.bin", "max_length": 64, **keys}
        return config

    def with_header(magic, version, dtype):
        return np.array([magic, version, len(ids), *[0] * 253], np.int32).tobytes() + ids.astype(dtype).tobytes()

    for content, keys in [
        (ids.astype(np.uint16).tobytes(), {}),
        (ids.astype(np.uint32).tobytes(), {"dtype": "uint32"}),
        (with_header(20240520, 1, np.uint16), {}),
        (with_header(20240801, 7, np.uint32), {}),
    ]:
        assert text.project.train(source(content, **keys))["train"]["loss"] == pytest.approx(expected.item(), rel=1e-5)
    assert "dtype: uint32" in text.project.refusal(source(ids.astype(np.uint32).tobytes()))
    assert "astype(np.uint32)" in text.project.refusal(source(ids.astype(np.int64).tobytes(), dtype="uint32"))
    assert "use type: text" in text.project.refusal(source(b""), "data.train.path=ids.txt")
    assert "its header says 200" in text.project.refusal(source(with_header(20240520, 1, np.uint16)[:-2]))
    assert "tokens 0 to 64" in text.project.refusal(source((ids + 100).astype(np.uint16).tobytes()))


def test_a_stopped_run_resumes_to_the_bit_on_other_ranks(text):
    m.write_rows(text.project.folder / "rows.jsonl", [{"text": line * 3} for line in m.sentences(40)])
    config = m.config_for(samples=6) | {"model": {"type": "gpt2", "n_embd": 16, "n_head": 2, "n_layer": 2}}
    config |= {"tokenizer": "base", "threads": 1, "optimizer": {"type": "muon", "lr": 0.01}, "log": {"samples": ["a"]}}
    config["data"] |= {"val": {"holdout": 0.2}, "shuffle": True}
    unbroken = text.project.train(config, "train.steps=8", "train.reproducible=true")
    tensors = m.tensors_in(text.project)
    assert 'sample  "a" -> "' in text.project.log()
    text.project.train(config, "train.steps=3", "train.reproducible=true", "--ranks", 3)
    (text.project.folder / "base/tokenizer.json").unlink()
    resumed = json.loads(text.project.run("--resume", "run", "train.steps=8", "--ranks", 2).stdout)
    assert (resumed["train"], resumed["val"]) == (unbroken["train"], unbroken["val"])
    assert all(torch.equal(tensor, tensors[name]) for name, tensor in m.tensors_in(text.project).items())


def test_any_model_can_read_text(project):
    rows = [{"text": text, "label": index % 3} for index, text in enumerate(m.sentences(8))]
    with (project.folder / "rows.csv").open("w") as file:
        csv.writer(file).writerows([["text", "label"], *(row.values() for row in rows)])
    model = m.write_model(project.folder / "base", "distilbert")
    ids = torch.ones(2, 48, dtype=torch.long)
    export(model, [ids, ids.clone()], project.folder / "net.pt2")
    config = m.config_for(data="rows.csv", max_length=48)
    expected = project.train(config)["train"]["loss"]
    config |= {"model": {"type": "exported", "path": "net.pt2"}, "tokenizer": "base"}
    assert project.train(config)["train"]["loss"] == pytest.approx(expected, rel=1e-5)
    assert "can keep packed samples apart" in project.refusal(config, "data.train.packing=true")

    (project.folder / "text.txt").write_text("abcd" * 50)
    layers = [{"type": "embedding", "num_embeddings": 257, "embedding_dim": 8}, {"type": "linear", "out_features": 257}]
    config = m.config_for(data="text.txt", max_length=25, lr=1) | {"model": {"layers": layers}, "tokenizer": "bytes"}
    assert project.train(config, "train.steps=40", "optimizer.weight_decay=0")["train"]["accuracy"] == 199 / 200
