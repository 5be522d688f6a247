import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from zbook import hub
from zbook.engines.piper.engine import REPO
from zbook.errors import ZbookError
from zbook.jobs.store.workspace import open_workspace

FOLDER = "en/en_US/ljspeech/medium"
CONFIG = f"{FOLDER}/en_US-ljspeech-medium.onnx.json"
COMMIT = "c" * 40
FILES = {"config.json": b"c" * 200_000, "big/weights": bytes(range(250)) * 12_000, "other": b"o"}
PROGRAM = """
import logging, shutil, sys, types
from huggingface_hub import constants, snapshot_download
from zbook import hub
from zbook.errors import ZbookError
logging.basicConfig(stream=sys.stdout, format="%(message)s")
hub.log.setLevel("INFO")
constants.DOWNLOAD_CHUNK_SIZE = 100_000
try:
    {}
except ZbookError as error:
    print(error)
"""
DOWNLOAD = "hub.download('a/b', ['config.json', 'big/'])"


class FakeHub(BaseHTTPRequestHandler):
    """Serves one repository. While `flowing` is clear, the weights stop halfway."""

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        body = self.answer()
        with suppress(OSError):
            if self.path.endswith("weights"):
                self.server.starts.append(self.start)
                self.wfile.write(body[:1_500_000])
                if self.server.drops and not self.start:
                    return
                self.server.flowing.wait(60)
                body = body[1_500_000:]
            self.wfile.write(body)

    def answer(self):
        if "/resolve/" in self.path:
            body = FILES[self.path.split("/", 5)[5]]
        elif "/tree/" in self.path:
            tree = [
                {"type": "file", "path": name, "size": len(content), "oid": etag(content)}
                for name, content in FILES.items()
            ]
            body = json.dumps(tree).encode()
        else:
            body = json.dumps({"id": "a/b", "sha": COMMIT}).encode()
        self.start = int(self.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        self.send_response(206 if self.start else 200)
        self.send_header("ETag", etag(body))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(body) - self.start))
        self.end_headers()
        return body[self.start :]

    def log_message(self, *_):
        pass


def etag(content):
    return hashlib.sha1(content).hexdigest()


class Downloads:
    """Runs downloads in processes of their own, as the library reads its settings only once."""

    def __init__(self, server, cache):
        self.server, self.cache, self.processes = server, cache, []
        self.weights = cache / "models--a--b" / "snapshots" / COMMIT / "big" / "weights"

    def start(self, code=DOWNLOAD):
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server.server_port}",
            "HF_HOME": str(self.cache.parent),
            "HF_HUB_CACHE": str(self.cache),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "ZBOOK_HOME": os.environ["ZBOOK_HOME"],
        }
        command = [sys.executable, "-c", PROGRAM.format(code)]
        process = subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True)
        self.processes.append(process)
        return process

    def run(self, code=DOWNLOAD):
        process = self.start(code)
        said, _ = process.communicate(timeout=60)
        assert process.returncode == 0
        return said

    def stall(self, code=DOWNLOAD):
        """Gives a process that is in the middle of the weights, and its partial file."""
        self.server.flowing.clear()
        before, deadline = self.partial(), time.monotonic() + 60
        process = self.start(code)
        while True:
            with suppress(FileNotFoundError):
                for path in self.partial() - before:
                    if path.stat().st_size > 1_000_000:
                        return process, path
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def kill(self, code=DOWNLOAD):
        process, path = self.stall(code)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        self.server.flowing.set()
        assert path.exists()
        return path

    def partial(self):
        return set(self.cache.rglob("*.incomplete"))


@pytest.fixture
def downloads(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHub) as server:
        server.flowing, server.starts, server.drops = threading.Event(), [], False
        server.flowing.set()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        made = Downloads(server, tmp_path / "not yet made" / "hub")
        yield made
        for process in made.processes:
            with process:
                process.kill()
        server.flowing.set()
        server.shutdown()


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """An offline cache that got a voice's small file and not its large one."""
    snapshot = hub.download(REPO, [CONFIG])
    real = snapshot.parent.parent
    copy = tmp_path / real.name
    shutil.copytree(real, copy, ignore=shutil.ignore_patterns("blobs", "*.onnx"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return copy / snapshot.relative_to(real)


def test_whole_files_need_no_network(interrupted):
    assert hub.download(REPO, [CONFIG]) == interrupted.resolve()


def test_files_are_still_found_after_main_has_moved_on(interrupted):
    Path(interrupted.parent.parent, "refs", "main").write_text("0" * 40)
    assert hub.download(REPO, [CONFIG]) == interrupted.resolve()


def test_an_interrupted_download_is_not_taken_for_whole(interrupted):
    with pytest.raises(ZbookError, match=r"Cannot download .* HF_HUB_OFFLINE"):
        hub.download(REPO, [f"{FOLDER}/*"])


def test_the_size_is_said_once_and_nothing_is_left_over(downloads, zbook_home):
    assert downloads.run().startswith("Downloading 3.2 MB from a/b")
    assert downloads.weights.read_bytes() == FILES["big/weights"]
    assert not list(zbook_home.glob("scratch/*"))
    assert downloads.run() == ""


def test_a_disk_without_room_is_refused_before_the_download(downloads):
    disk = "shutil.disk_usage = lambda path: types.SimpleNamespace(free={}); " + DOWNLOAD
    assert downloads.run(disk.format(3_100_000)) == (
        f"Cannot download a/b: it needs 3.2 MB, and {downloads.cache} has 3.1 MB free. "
        "Make room, or set HF_HUB_CACHE to a folder on another disk.\n"
    )
    assert downloads.server.starts == []
    downloads.run("hub.download('a/b', ['config.json'])")
    assert downloads.run(disk.format(3_100_000)).startswith("Downloading 3.0 MB")


def test_a_file_that_the_repository_lacks_is_named(downloads):
    said = downloads.run("hub.download('a/b', ['config.json', 'small/'])")
    assert said == "a/b has no small/*. Check the name.\n"


def test_a_dropped_connection_goes_on_where_it_broke(downloads):
    downloads.server.drops = True
    downloads.run()
    assert downloads.server.starts == [0, 1_500_000]
    assert downloads.weights.read_bytes() == FILES["big/weights"]


def test_after_a_kill_the_unfinished_file_starts_again_as_the_message_says(downloads):
    downloads.run("hub.download('a/b', ['config.json'])")
    downloads.kill()
    said = downloads.run()
    assert said.startswith("Downloading 3.0 MB")
    assert "starts again from zero" in said
    assert downloads.server.starts == [0, 0]
    assert downloads.weights.read_bytes() == FILES["big/weights"]
    assert not downloads.partial()


def test_any_later_run_removes_our_partial_file_and_not_another_programs(downloads):
    foreign = "snapshot_download('a/b', allow_patterns='big/')"
    downloads.cache.parent.symlink_to(downloads.cache.parent.parent / "linked")
    downloads.cache.parent.readlink().mkdir()
    earlier, _, later = [
        downloads.kill(code) for code in (foreign, "hub.download('a/b', ['big/'])", foreign)
    ]
    with open_workspace():
        assert downloads.partial() == {earlier, later}


def test_a_live_download_keeps_its_partial_file(downloads):
    process, path = downloads.stall()
    with open_workspace():
        assert path.exists()
    downloads.server.flowing.set()
    assert process.wait(60) == 0
    assert downloads.weights.read_bytes() == FILES["big/weights"]


def test_a_command_stops_without_waiting_for_its_download(downloads, tmp_path):
    process, _ = downloads.stall(
        "from zbook.cli import main; from zbook.engines.piper import engine as piper; "
        "piper.REPO, piper._files = 'a/b', lambda name: ['big/weights']; "
        f"main(['say', 'Hello.', '-o', {str(tmp_path / 'hello.wav')!r}])"
    )
    process.terminate()
    assert process.wait(20) == 130
    with open_workspace():
        assert not downloads.partial()
