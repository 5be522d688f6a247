import sqlite3
from contextlib import closing
from functools import partial

import pytest

import zbook
from zbook.jobs.store.database import SCHEMA_VERSION, database_path
from zbook.jobs.store.outputs import Outputs
from zbook.jobs.store.schema import migrations

# Detecting the language would take longer than all the rest.
render = partial(zbook.render, language="en")


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def stopped(engine, book):
    """The id of a job that was stopped after its first take."""
    engine.after_take = interrupt
    with pytest.raises(zbook.Interrupted) as stop:
        render(book)
    engine.after_take = None
    return stop.value.jobs[0]


def test_resume_needs_neither_the_book_nor_its_folder(stopped, book, tmp_path, monkeypatch):
    (status,) = zbook.status()
    assert (status.job, status.state, status.done) == (stopped, "unfinished", 1)
    book.unlink()
    monkeypatch.chdir(tmp_path.parent)
    (result,) = zbook.resume()
    assert (result.output, result.reused) == (tmp_path / "tale.m4b", 1)
    assert zbook.status(stopped[:4])[0].state == "done"
    assert zbook.resume() == []


def test_export_refuses_an_unfinished_job(stopped):
    with pytest.raises(zbook.ZbookError, match=f"zbook resume {stopped}"):
        zbook.export(output="tale.mp3")


def test_a_job_refuses_other_weights(stopped, engine):
    engine.weights = "second"
    with pytest.raises(zbook.ZbookError, match="model has changed"):
        zbook.resume()


def test_an_edit_revises_the_job_and_speaks_what_changed(engine, book):
    (first,) = render(book, chars_per_second=1.5, max_seconds=10)
    book.write_text(book.read_text().replace("cat", "dog"))
    (second,) = render(book, max_seconds=10)
    assert (second.job, second.chunks, second.rendered) == (first.job, first.chunks, 1)
    assert len(zbook.status()) == 1


def test_export_changes_format_and_gaps_without_speaking(engine, book):
    (first,) = render(book, gaps={"chapter_ms": 1000})
    spoken = len(engine.requests)
    (second,) = zbook.export(output="tale.mp3", gaps={"chapter_ms": 2000})
    (parts,) = zbook.export(output="parts", split=True)
    assert second.audio_seconds == pytest.approx(first.audio_seconds + 3, abs=0.8)
    assert (second.reused, len(engine.requests)) == (first.chunks, spoken)
    assert len(list(parts.output.glob("*.m4b"))) == 3


def test_a_split_book_keeps_no_chapter_that_an_edit_removed(engine, book, write_book, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "mine.m4b").write_text("mine")

    def names(**settings):
        (result,) = render(book, output="parts", split=True, **settings)
        return sorted(path.name[:4] for path in result.output.glob("*.m4b"))

    assert names() == names(chapters="2") == ["001 ", "002 ", "003 ", "mine"]
    write_book("tale", "The apple fell from the tree.", "And this is the end.")
    assert names() == ["001 ", "002 ", "mine"]


def test_lost_and_shortened_takes_are_spoken_again(engine, book, zbook_home):
    render(book)
    lost, shortened, *_ = zbook_home.glob("takes/*/*.flac")
    lost.unlink()
    shortened.write_bytes(shortened.read_bytes()[:100])
    assert render(book)[0].rendered == 2


def test_a_job_has_one_worker(engine, book):
    def meddle():
        engine.after_take = None
        assert zbook.status()[0].state == "running"
        with pytest.raises(zbook.ZbookError, match="Another zbook"):
            zbook.resume()

    engine.after_take = meddle
    render(book)
    assert engine.after_take is None


def test_everything_is_checked_before_speaking(engine, book, write_book, tmp_path):
    (tmp_path / "other").mkdir()
    namesake = write_book("other/tale", "It has the same title.")
    for books, settings, message in [
        (tmp_path / "missing.epub", {}, "does not exist"),
        ([book, namesake], {}, "would both be written"),
        ([book, namesake], {"output": "both.m4b"}, "need a folder"),
        (book, {"output": book / "tale.m4b"}, "Cannot write"),
        (book, {"gaps": {"scene_ms": -1}}, "--scene-gap-ms"),
        (book, {"max_seconds": float("nan")}, "--max-seconds"),
    ]:
        with pytest.raises(zbook.ZbookError, match=message):
            render(books, **settings)
    assert (engine.requests, zbook.status()) == ([], [])


def test_a_file_in_the_way_needs_force_which_outlasts_a_stop(engine, book, tmp_path):
    output = tmp_path / "tale.m4b"
    output.write_text("mine")
    with pytest.raises(zbook.ZbookError, match="--force"):
        render(book)
    assert engine.requests == []
    engine.after_take = interrupt
    with pytest.raises(zbook.Interrupted):
        render(book, force=True)
    assert output.read_text() == "mine"
    engine.after_take = None
    zbook.resume()
    assert output.stat().st_size > 1000


def test_a_file_that_appears_during_the_night_is_kept(engine, book, tmp_path):
    output = tmp_path / "tale.m4b"
    engine.after_take = lambda: output.write_text("mine")
    with pytest.raises(zbook.Unfinished, match="--force"):
        render(book)
    assert output.read_text() == "mine"
    assert zbook.resume(force=True)[0].rendered == 0


def test_an_output_that_its_owner_edited_is_kept(engine, book):
    (result,) = render(book)
    with result.output.open("ab") as file:
        file.write(b"new tags")
    edited = result.output.read_bytes()
    (again,) = render(book)
    assert not again.written and "--force" in again.notes[0]
    with pytest.raises(zbook.ZbookError, match="--force"):
        render(book, gaps={"chapter_ms": 100})
    assert result.output.read_bytes() == edited


@pytest.mark.parametrize("renamed", [False, True])
def test_a_stop_on_either_side_of_the_rename_leaves_a_known_file(engine, book, renamed):
    render(book)
    record = Outputs.before_publish

    def stop(outputs, final, scratch):
        record(outputs, final, scratch)
        if renamed:
            scratch.replace(final)
        interrupt()

    with pytest.MonkeyPatch.context() as patch, pytest.raises(zbook.Interrupted):
        patch.setattr(Outputs, "before_publish", stop)
        render(book, gaps={"chapter_ms": 100})
    assert zbook.resume()[0].rendered == 0


def test_say_retries_like_a_book_and_replaces_only_its_own_file(engine, tmp_path):
    engine.faults["Hello"] = ["empty"]
    assert zbook.say("Hello.", "hi.wav").audio_seconds > 0
    assert len(engine.requests) == 2
    zbook.say(" As\n\n typed ", "hi.wav", raw=True)
    assert engine.requests[-1].text == " As\n\n typed "
    (tmp_path / "hi.wav").write_text("mine")
    with pytest.raises(zbook.ZbookError, match="--force"):
        zbook.say("Hello.", "hi.wav")
    assert zbook.status() == []


def test_the_schema_is_versioned_and_a_newer_one_refused(engine, book):
    render(book)
    with closing(sqlite3.connect(database_path())) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        applied = connection.execute(f"SELECT count(*) FROM {migrations.migrations_table}")
        assert applied.fetchone() == (SCHEMA_VERSION,)
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    with pytest.raises(zbook.ZbookError, match="newer zbook"):
        zbook.status()


def test_a_damaged_database_is_named(zbook_home):
    zbook_home.mkdir()
    database_path().write_text("not a database" * 100)
    with pytest.raises(zbook.ZbookError, match=r"zbook\.db"):
        zbook.status()
