"""Full disks, sleep, and a database from the future."""

import errno
import os
import platform
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import zbook
from zbook.jobs import disk_space
from zbook.jobs.store.database import SCHEMA_VERSION, database_path
from zbook.jobs.store.outputs import Outputs
from zbook.jobs.store.takes import TakeStore

render = partial(zbook.render, language="en")


def test_a_full_disk_is_foreseen_from_what_is_left_to_speak(engine, book, monkeypatch):
    disk = SimpleNamespace(total=10**9, free=300_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: disk)
    monkeypatch.setattr(disk_space, "_SPARE_BYTES", 0)
    with pytest.raises(zbook.Unfinished, match=r"needs about .* has 300\.0 kB free"):
        render(book)
    assert engine.requests == []
    disk.free = 10**6
    zbook.resume()
    disk.free = 300_000
    book.write_text(book.read_text().replace("cat", "dog"))
    assert render(book)[0].rendered == 1


def test_each_disk_answers_for_its_own_files(tmp_path):
    needs = [(tmp_path / "takes", 1), (Path("/dev/new/book.m4b"), 10), (tmp_path / "a" / "b", 2)]
    assert disk_space._by_disk(needs) == {tmp_path: 3, Path("/dev"): 10}


def no_space(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def fill_database(owner, *_):
    owner._connection.execute("PRAGMA max_page_count = 1")
    owner._connection.execute(
        "INSERT INTO outputs (owner, digest, path) VALUES ('', '', zeroblob(1000000))"
    )


@pytest.mark.parametrize(
    "place",
    [
        (TakeStore, "_write", no_space),
        (TakeStore, "record_verdict", fill_database),
        (Outputs, "before_publish", fill_database),
    ],
)
def test_a_disk_that_fills_up_is_one_line_and_can_be_resumed(engine, book, place):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(zbook.Unfinished) as failure:
        patch.setattr(*place)
        render(book)
    (line,) = str(failure.value).splitlines()
    assert "is full" in line and "zbook clean" in line
    assert zbook.resume(failure.value.jobs[0])[0].output.exists()


def test_clean_works_on_a_disk_with_no_byte_left(engine, book, zbook_home, tmp_path):
    (tmp_path / "disk").mkdir()
    privately = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=2m tmpfs disk"
    if not shutil.which("unshare") or subprocess.call([*privately, mount]):
        pytest.skip("needs a file system of its own")
    render(book)
    script = f"""{mount} && cp -r "$ZBOOK_HOME" disk/home && ! cat /dev/zero > disk/rest &&
        export ZBOOK_HOME=disk/home && "$0" -m zbook clean --remove tale.txt &&
        "$0" -m zbook status"""
    done = subprocess.run([*privately, script, sys.executable], capture_output=True, text=True)
    assert done.stderr.endswith("freed, 0.0 kB kept.\nThere are no jobs yet.\n")


def test_a_mac_stays_awake_for_as_long_as_it_renders(engine, book, tmp_path, monkeypatch):
    stand_in, told = tmp_path / "caffeinate", tmp_path / "told"
    stand_in.write_text('#!/bin/sh\necho $$ "$@" > new && mv new told && exec sleep 60\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")

    def require_awake():
        deadline = time.monotonic() + 30
        while not told.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(int(told.read_text().split()[0]), 0)

    engine.after_take = require_awake
    render(book)
    pid, *arguments = told.read_text().split()
    assert arguments == ["-i", "-s", "-w", str(os.getpid())]
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


@pytest.mark.parametrize("ending", ["db.close()", "os._exit(0)"])
def test_a_newer_database_is_refused_untouched(engine, book, zbook_home, ending):
    render(book)
    upgrade = f"""if True:
        import os, sqlite3
        db = sqlite3.connect({str(database_path())!r})
        db.execute("PRAGMA user_version = {SCHEMA_VERSION + 1}")
        {ending}"""
    subprocess.run([sys.executable, "-c", upgrade], check=True)

    def contents():
        # The -shm file is only an index, which any reader rebuilds.
        files = (path for path in zbook_home.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if not path.name.endswith("-shm")}

    before = contents()
    for command in (zbook.status, zbook.clean, zbook.resume, zbook.review, partial(render, book)):
        with pytest.raises(zbook.ZbookError, match="newer zbook"):
            command()
    assert contents() == before
