import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch.core
import pytest

from rotorlab.data.public.download import RETRIES, fetch
from rotorlab.data.recordings import RemoteFile
from rotorlab.errors import RotorlabError

CONTENT = bytes(range(256)) * 400
CHECKSUMS = {"a.mat": hashlib.sha256(CONTENT).hexdigest()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        script = self.server.script
        behaviour = script.pop(0) if len(script) > 1 else script[0]
        self.server.n_requests += 1
        body = {"good": CONTENT, "cut": CONTENT[:999], "other": b"<html>", "dead": b""}[behaviour]
        self.send_response(404 if behaviour == "dead" else 200)
        self.send_header("Content-Length", len(CONTENT if behaviour == "cut" else body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(pooch.core.time, "sleep", lambda _: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.n_requests = ["good"], 0
        server.file = RemoteFile("a.mat", f"http://127.0.0.1:{server.server_port}/a.mat")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "rig").mkdir()
    return tmp_path / "rig"


def test_a_file_is_fetched_once(server, folder, capsys):
    for _ in range(2):
        assert fetch([server.file], CHECKSUMS, folder)["a.mat"].read_bytes() == CONTENT
    assert server.n_requests == 1
    assert "fetching rig" in capsys.readouterr().err


def test_a_flaky_server_is_retried(server, folder):
    server.script = ["cut", "other", "good"]
    assert fetch([server.file], CHECKSUMS, folder)["a.mat"].read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("behaviour", "cause"), [("cut", "truncated"), ("other", "wrong checksum"), ("dead", "404")]
)
def test_a_failure_says_what_to_do_and_leaves_nothing(server, folder, behaviour, cause):
    server.script = [behaviour]
    with pytest.raises(RotorlabError, match=cause) as caught:
        fetch([server.file], CHECKSUMS, folder)
    for part in ("rig/a.mat", server.file.url, str(folder / "a.mat")):
        assert part in str(caught.value)
    assert server.n_requests == 1 + RETRIES
    assert not list(folder.iterdir())


def test_a_failure_lists_every_file_that_is_missing(server, folder):
    server.script = ["good", "dead"]
    files = [RemoteFile(name, server.file.url + name) for name in "abc"]
    with pytest.raises(RotorlabError, match=r"^rig/b: .*404") as caught:
        fetch(files, dict.fromkeys("abc", CHECKSUMS["a.mat"]), folder)
    assert str(caught.value).splitlines()[1:] == [f"  {files[2].url} as {folder / 'c'}"]


def test_no_network(server, folder):
    with socket.socket() as reserved:  # bound but not listening, so it refuses connections
        reserved.bind(("127.0.0.1", 0))
        file = RemoteFile("a.mat", f"http://127.0.0.1:{reserved.getsockname()[1]}/a.mat")
        with pytest.raises(RotorlabError, match=f"no connection.*Get it from {file.url} and save"):
            fetch([file], CHECKSUMS, folder)


def test_a_damaged_copy_is_never_used_and_is_replaced_when_possible(server, folder):
    (folder / "a.mat").write_bytes(CONTENT[:-1])
    server.script = ["dead"]
    with pytest.raises(RotorlabError, match="the copy on disk has the wrong checksum"):
        fetch([server.file], CHECKSUMS, folder)
    server.script = ["good"]
    assert fetch([server.file], CHECKSUMS, folder)["a.mat"].read_bytes() == CONTENT


def test_the_mirror_is_verified_and_preferred(server, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("ROTORLAB_MIRROR", str(tmp_path / "mirror"))
    with pytest.raises(RotorlabError, match=r"ROTORLAB_MIRROR: .* is not a folder"):
        fetch([server.file], CHECKSUMS, folder)
    mirrored = tmp_path / "mirror" / "rig" / "a.mat"
    mirrored.parent.mkdir(parents=True)
    mirrored.write_bytes(CONTENT[:-1])
    with pytest.raises(RotorlabError, match=r"mirror.rig.a\.mat has the wrong checksum"):
        fetch([server.file], CHECKSUMS, folder)
    mirrored.write_bytes(CONTENT)
    assert fetch([server.file], CHECKSUMS, folder)["a.mat"].read_bytes() == CONTENT
    assert server.n_requests == 0
