import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

import zbook
from zbook.jobs.store.outputs import Outputs
from zbook.pipeline.export import cache
from zbook.storage import atomic_write, remove_abandoned_scratch

render = partial(zbook.render, language="en")


@pytest.fixture
def encoded(monkeypatch):
    """The encoding of each chapter that has been encoded."""
    calls, encode = [], cache.encode

    def count(blocks, encoding, file):
        encode(blocks, encoding, file)
        calls.append(encoding)

    monkeypatch.setattr(cache, "encode", count)
    return calls


@pytest.fixture
def stored(zbook_home):
    return lambda: sorted(zbook_home.glob("chapters/*/*-packets"))


def comes_true(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return bool(condition())


def test_a_chapter_is_encoded_while_the_next_is_spoken_and_a_resume_reuses_it(
    engine, book, encoded, stored
):
    def stop_after_the_first_chapter():
        if engine.attempts("apple"):
            assert comes_true(stored)
            raise KeyboardInterrupt

    engine.batch, engine.after_take = 1, stop_after_the_first_chapter
    with pytest.raises(zbook.Interrupted):
        render(book)
    assert (len(encoded), engine.attempts("cat")) == (1, [])
    engine.after_take = None
    zbook.resume()
    assert len(encoded) == 3


def test_only_what_changed_is_encoded_and_stale_chapters_go(engine, book, encoded, stored):
    render(book)
    zbook.export(output="parts", split=True)
    assert len(encoded) == 3
    book.write_text(book.read_text().replace("cat", "dog"))
    render(book)
    assert (len(encoded), len(stored())) == (4, 3)
    zbook.export(output="slow.m4b", gaps={"chapter_ms": 100})
    assert (len(encoded), len(stored())) == (7, 3)
    zbook.export(output="tale.mp3")
    assert (len(encoded), len(stored())) == (10, 6)


def test_a_take_that_is_spoken_again_is_encoded_again(engine, book, zbook_home):
    (first,) = render(book)
    for take in zbook_home.glob("takes/*/*.flac"):
        take.unlink()
    engine.chars_per_second = 10
    assert render(book)[0].audio_seconds > first.audio_seconds + 3


def test_a_damaged_chapter_never_reaches_the_book(engine, book, stored):
    (result,) = render(book)
    whole = result.output.read_bytes()
    shortened, changed, emptied = stored()
    shortened.write_bytes(shortened.read_bytes()[:-200])
    changed.write_bytes(changed.read_bytes()[:-4] + b"oops")
    emptied.write_bytes(b"")
    result.output.unlink()
    assert render(book)[0].output.read_bytes() == whole


def test_the_cache_keeps_to_its_size_and_drops_the_oldest(engine, write_book, stored, monkeypatch):
    render(write_book("ann", "Then Ann left the town."))
    monkeypatch.setattr(cache, "MOST_BYTES", 1.5 * sum(path.stat().st_size for path in stored()))
    render(write_book("bob", "Then Bob left the town."))
    assert [path.parent.name[:3] for path in stored()] == ["bob"]
    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    assert render(write_book("cy", "A book that is over the limit."))[0].audio_seconds > 2
    assert stored() == []


def test_the_next_book_is_spoken_while_one_is_written(engine, write_book, monkeypatch):
    record = Outputs.before_publish

    def wait_for_the_engine(outputs, final, scratch):
        assert comes_true(lambda: engine.attempts("last of bob"))
        record(outputs, final, scratch)

    monkeypatch.setattr(Outputs, "before_publish", wait_for_the_engine)
    engine.batch = 1
    books = [
        write_book(name, f"First of {name}.", f"The last of {name}.") for name in ("ann", "bob")
    ]
    assert [result.output.exists() for result in render(books)] == [True, True]


def test_a_stop_abandons_the_encoder_and_keeps_no_half_chapter(
    engine, write_book, monkeypatch, stored, tmp_path
):
    started, master = threading.Event(), cache.master

    def endless(*arguments):
        started.set()
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            yield from master(*arguments)

    def stop():
        if engine.attempts("Bob"):
            assert started.wait(20)
            raise KeyboardInterrupt

    monkeypatch.setattr(cache, "master", endless)
    engine.batch, engine.after_take = 1, stop
    with pytest.raises(zbook.Interrupted) as stopped:
        render([write_book("ann", "Ann left."), write_book("bob", "Bob left.", "He came back.")])
    assert len(stopped.value.jobs) == 2
    assert stored() == list(tmp_path.rglob("*.part")) == list(tmp_path.glob("*.m4b")) == []


def test_a_killed_writers_scratch_file_goes_on_the_next_run(engine, book, tmp_path):
    script = """if True:
        import os, pathlib, signal, zbook.storage
        with zbook.storage.atomic_write(pathlib.Path("out/a.m4b")) as scratch:
            scratch.write_text("half")
            os.kill(os.getpid(), signal.SIGKILL)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert len(list((tmp_path / "out").iterdir())) == 1
    foreign = tmp_path / "out" / ".zbook-0123456789abcdef.part"
    foreign.write_text("another machine's")
    render(book)
    assert list((tmp_path / "out").iterdir()) == [foreign]


def test_a_live_writers_scratch_file_stays(tmp_path, zbook_home):
    with atomic_write(tmp_path / "a") as scratch:
        scratch.write_text("whole")
        remove_abandoned_scratch()
    assert (tmp_path / "a").read_text() == "whole"
    assert not list((zbook_home / "scratch").iterdir())
