"""`hf://` against a Hub on loopback."""

import fcntl
import hashlib
import http.server
import json
import subprocess
import threading

import hf_models as m
import huggingface_hub
import pytest
from conftest import TRAINER

COMMIT = "ab" * 20
TOKEN = "hf_secret"
WEIGHTS = "model.safetensors"


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, body=b"", headers=None, sent=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def do_GET(self):
        self.server.hub.answer(self)

    do_HEAD = do_GET


class Hub:
    """As on the real one, small files come from the Hub itself, and weights from another server."""

    def __init__(self, folder):
        self.folder, self.commit, self.requests, self.faults = folder, COMMIT, [], []
        self.servers = [http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        self.endpoint, self.storage = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        for server in self.servers:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def downloads(self):
        return [headers for method, path, headers in self.requests if method == "GET" and path.startswith("/storage")]

    def answer(self, request):
        self.requests.append((request.command, request.path, request.headers))
        if request.server is self.servers[1]:
            return self.send_weights(request)
        if request.headers["Authorization"] != f"Bearer {TOKEN}" or "/owner/" not in request.path:
            return request.reply(401)
        if "/old-name/" in request.path:
            return request.reply(307, headers={"Location": request.path.replace("old-name", "tiny")})
        if request.path.startswith("/api/") and self.faults[:1] == ["busy hub"]:
            return request.reply(503, self.faults.pop(0).encode())
        if request.path.startswith("/api/"):
            return request.reply(200, json.dumps({"sha": self.commit}).encode())
        file = self.folder / request.path.split("/", 5)[5]
        if not file.exists():
            return request.reply(404, headers={"X-Error-Code": "EntryNotFound"})
        content = file.read_bytes()
        if file.name == WEIGHTS:
            digest = f'"{hashlib.sha256(content).hexdigest()}"'
            headers = {"Location": f"{self.storage}/storage", "X-Linked-Etag": digest, "X-Linked-Size": len(content)}
            return request.reply(302, headers=headers)
        digest = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        return request.reply(200, content, {"ETag": f'W/"{digest}"'})

    def send_weights(self, request):
        content, fault = (self.folder / WEIGHTS).read_bytes(), self.faults.pop(0) if self.faults else None
        if fault == "busy":
            return request.reply(503, b"try later")
        if fault == "damaged":
            content = content[:-1] + bytes([content[-1] ^ 1])
        first = 0 if fault == "no ranges" else int((request.headers["Range"] or "bytes=0-")[6:-1])
        return request.reply(206 if first else 200, content[first:], sent=10_000 if fault == "cut" else None)


@pytest.fixture
def hub(project, monkeypatch):
    m.write_model(project.folder / "base", "llama")
    m.write_rows(project.folder / "rows.jsonl", [{"text": text} for text in m.sentences(8)])
    server = Hub(project.folder / "base")
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HF_ENDPOINT": server.endpoint, "HF_TOKEN": TOKEN, "HF_HOME": project.folder / "home"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.close()


def loss(project, path="hf://owner/tiny", *arguments):
    return project.train(m.config_for(path), *arguments)["train"]["loss"]


def test_it_fills_the_cache_that_python_reads(project, hub, monkeypatch):
    assert loss(project, "hf://owner/tiny", "--ranks", 2) == loss(project, "base", "--ranks", 2)
    assert len(hub.downloads()) == 1
    for name in (WEIGHTS, "tokenizer.json"):
        cached = huggingface_hub.try_to_load_from_cache("owner/tiny", name, project.folder / "home/hub")
        with open(cached, "rb") as file:
            assert file.read() == (hub.folder / name).read_bytes()
    assert not huggingface_hub.scan_cache_dir(project.folder / "home/hub").warnings

    hub.requests.clear()
    loss(project, f"hf://owner/tiny@{COMMIT}")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    loss(project)
    assert "is not in the cache" in project.refusal(m.config_for("hf://owner/other"))
    assert not hub.requests


def test_the_commit_is_recorded_and_the_token_is_not(project, hub):
    loss(project, "hf://owner/old-name", "model.lora={}")
    assert f"hf://owner/old-name@{COMMIT}" in (project.folder / "run/config.yaml").read_text()
    assert all(headers["Authorization"] is None for headers in hub.downloads())
    assert not [file for file in project.folder.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()]
    hub.commit = "cd" * 20
    hub.requests.clear()
    project.run("--config", "config.yaml", "output_dir=run", "model.lora={}", "train.steps=2", "--resume", "auto")
    assert not hub.requests


def test_the_cache_serves_when_the_hub_is_down(project, hub):
    expected = loss(project)
    hub.close()
    assert loss(project) == expected
    assert "using the copy in the cache" in project.log()


def test_a_download_goes_on_where_it_was_cut(project, hub):
    hub.faults = ["cut", "busy", "cut"]
    assert loss(project) == loss(project, "base")
    assert [headers["Range"] for headers in hub.downloads()] == [None, "bytes=10000-", "bytes=10000-", "bytes=20000-"]


def test_a_download_that_advances_is_not_given_up(project, hub):
    hub.faults = ["cut"] * 6
    assert loss(project) == loss(project, "base")
    assert len(hub.downloads()) == 7


def test_one_failure_does_not_take_it_offline(project, hub):
    loss(project)
    hub.commit, hub.faults = "cd" * 20, ["busy hub"]
    loss(project)
    assert hub.commit in (project.folder / "run/config.yaml").read_text()


def test_a_file_that_may_be_missing_only_from_the_cache_is_named(project, hub, monkeypatch):
    loss(project)
    next((project.folder / "home").rglob("generation_config.json")).unlink()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    loss(project)
    assert project.log().count("is not in the cache") == project.log().count("generation_config.json is not in") == 1
    monkeypatch.delenv("HF_HUB_OFFLINE")
    hub.close()
    loss(project, f"hf://owner/tiny@{COMMIT}")
    assert "generation_config.json is not in the cache" in project.log()


def test_a_server_without_ranges_starts_again(project, hub):
    hub.faults = ["cut", "no ranges"]
    assert loss(project) == loss(project, "base")
    assert len(hub.downloads()) == 2


def test_a_damaged_file_never_enters_the_cache(project, hub):
    hub.faults = ["damaged"] * 2
    assert "does not have the digest" in project.refusal(m.config_for("hf://owner/tiny"))
    assert not list((project.folder / "home").rglob(WEIGHTS))
    assert loss(project) == loss(project, "base")


def test_it_waits_for_another_process_that_downloads(project, hub):
    digest = hashlib.sha256((hub.folder / WEIGHTS).read_bytes()).hexdigest()
    lock = project.folder / "home/hub/.locks/models--owner--tiny" / f"{digest}.lock"
    lock.parent.mkdir(parents=True)
    (project.folder / "config.yaml").write_text(json.dumps(m.config_for("hf://owner/tiny")))
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run = subprocess.Popen(
            [TRAINER, "--config", "config.yaml"], cwd=project.folder, stderr=subprocess.PIPE, text=True
        )
        assert any("waiting for another process" in line for line in run.stderr)
        (project.folder / "home/hub/models--owner--tiny/blobs" / digest).write_bytes(
            (hub.folder / WEIGHTS).read_bytes()
        )
    run.communicate()
    assert (run.returncode, hub.downloads()) == (0, [])


def test_weights_and_tokenizers_come_from_the_hub_too(project, hub):
    keys = {key: value for key, value in m.CONFIGS["llama"].items() if key != "eos_token_id"}
    for weights in ("hf://owner/tiny", f"hf://owner/tiny@refs/pr/1/{WEIGHTS}"):
        config = m.config_for() | {
            "model": {"type": "llama", **keys, "weights": weights},
            "tokenizer": "hf://owner/tiny",
        }
        assert project.train(config)["train"]["loss"] == loss(project, "base")
    assert "/api/models/owner/tiny/revision/refs%2Fpr%2F1" in [path for _, path, _ in hub.requests]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("hf://nobody/tiny", "a token that may read it"),
        ("hf://gpt2", "expected hf://OWNER/NAME"),
        ("hf://owner/tiny/../other", "expected hf://OWNER/NAME"),
        ("hf://owner/tiny/folder", "has no config.json"),
    ],
)
def test_mistakes_are_named(project, hub, path, message):
    assert message in project.refusal(m.config_for(path))
