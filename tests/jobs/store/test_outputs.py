"""What an export renews, removes and leaves of the files that its job wrote before."""

import sqlite3
from functools import partial
from pathlib import Path

import pytest
from sqlite_utils import Database

import zbook
from zbook.jobs.store.schema import migrations
from zbook.pipeline.export import edition

render = partial(zbook.render, language="en", format="wav")
export = partial(zbook.export, format="wav")


def files_in(folder):
    return {path for path in Path(folder).absolute().rglob("*") if path.is_file()}


@pytest.fixture
def longest(monkeypatch):
    return lambda seconds: monkeypatch.setattr(edition, "longest_seconds", lambda _: seconds)


def test_a_split_leaves_whole_books_whose_names_start_with_digits(engine, write_book):
    books = render(write_book("1984", "The clocks struck.", "The end."))
    books += export(output="1984 fast.wav", speed=1.5) + export(output="2027-01-04.wav")
    export(output=".", split=True, tags={"title": "Nineteen Eighty-Four"})
    assert all(book.output.exists() for book in books)


def test_volumes_and_chapters_in_one_folder_leave_each_other(engine, book, longest):
    longest(20)
    (chapters,), (volumes,) = render(book, split=True), render(book, reset=True)
    assert chapters.output == volumes.output and chapters.files != volumes.files
    assert render(book, split=True, force=True)[0].files == chapters.files
    assert files_in(volumes.output) == {*chapters.files, *volumes.files}


@pytest.mark.parametrize("some", [{}, {"chapters": "1-3"}])
def test_fewer_volumes_or_one_file_replace_more(engine, book, longest, some):
    for seconds, count in (12, 4), (20, 3), (999, 1):
        longest(seconds)
        # The new tag has the book written again, and spares no check as `force` would.
        (result,) = render(book, output="out/a.wav", tags={"description": f"{seconds}"}, **some)
        assert (files_in("out"), len(result.files)) == (set(result.files), count)


def test_a_partial_export_replaces_its_volumes(engine, book, longest):
    render(book)
    for seconds in 12, 20:
        longest(seconds)
        (result,) = export(output="out/a.wav", partial=True)
        assert files_in("out") == set(result.files)


def test_another_format_leaves_the_subtitles_of_the_first(engine, book, longest):
    (first,) = render(book, output="a.wav", subtitles="vtt")
    cues = first.files[1].read_text()
    zbook.export(output="a.mp3", speed=1.5)
    longest(20)
    zbook.export(output="a.m4b")
    assert first.files[1].read_text() == cues


def test_subtitles_that_were_asked_for_anew_serve_the_new_audio(engine, book):
    render(book, output="a.wav", subtitles="vtt")
    (fast,) = zbook.export(output="a.mp3", speed=1.5, subtitles="vtt")
    cues = fast.files[1].read_text()
    export(output="a.wav")
    assert fast.files[1].read_text() == cues


def test_both_kinds_of_subtitles_are_renewed(engine, book):
    render(book, output="a.wav", subtitles="vtt")
    export(output="a.wav", subtitles="srt")
    (result,) = zbook.retake([2], text="The pear fell.")
    assert ["The pear fell." in path.read_text() for path in result.files[1:]] == [True, True]


def test_subtitles_follow_a_retitled_chapter(engine, book):
    render(book, output="out", split=True, subtitles="srt")
    book.write_text(book.read_text().replace("Chapter 1", "Chapter 1: Fruit").replace("cat", "dog"))
    (result,) = render(book, output="out", split=True, forget=["subtitles"])
    assert (files_in("out"), len(result.files)) == (set(result.files), 7)
    assert "dog" in Path("out/003 Chapter 3.srt").read_text()


@pytest.mark.parametrize("force", [False, True])
def test_edited_subtitles_stay_and_the_others_are_renewed(engine, book, force):
    render(book, output="out", split=True, subtitles="srt")
    edited, other = Path("out/001 Chapter 1.srt"), Path("out/002 Chapter 2.srt")
    edited.write_text("my own")
    before = other.read_text()
    (result,) = export(output="out", split=True, speed=2, force=force)
    assert (edited.read_text(), other.read_text() == before) == ("my own", False)
    assert edited.name in result.notes[0]
    zbook.retake([2])
    assert edited.read_text() == "my own"
    export(output="out", split=True, subtitles="srt", force=True)
    assert "apple" in edited.read_text()


def test_subtitles_that_the_job_never_wrote_are_in_the_way(engine, book):
    Path("a.srt").write_text("my own")
    with pytest.raises(zbook.ZbookError, match=r"a\.srt exists"):
        render(book, output="a.wav", subtitles="srt")
    assert not engine.requests


def test_a_link_to_the_book_is_not_the_book(engine, book):
    (result,) = render(book)
    Path("link.wav").symlink_to(result.output)
    with pytest.raises(zbook.ZbookError, match=r"link\.wav exists"):
        export(output="link.wav")


def test_credits_and_their_playlist_are_tried_before_speaking(engine, book):
    Path("out").mkdir()
    for name in "000 Opening credits.mp3", "tale (chapters 2-3).m3u8":
        (theirs := Path("out", name)).write_text("my own")
        with pytest.raises(zbook.ZbookError, match="exists"):
            zbook.render(book, language="en", output="out", preset="acx", chapters="2-3")
        theirs.unlink()
    assert not engine.requests


def test_chapters_of_an_earlier_release_are_told_from_whole_books():
    db = Database(sqlite3.connect(":memory:"))
    migrations.apply(db, stop_before="add_targets_of_outputs")
    chapters = ["/a/002 Old.mp3", "/a/003 A B.mp3", "/a/004.mp3", "/own/001 X.mp3", "/own/003.mp3"]
    books = ["/a/1984.mp3", "/a/101 normal.mp3", "/a/102 slow.mp3", "/b/001 Tale.mp3"]
    books += ["/own/2027-01-04.mp3", "/own/1984.mp3"]
    settings = '{"target": {"path": "/own"}}'
    db["jobs"].insert(dict.fromkeys(db["jobs"].columns_dict, "j") | {"settings": settings})
    titles = enumerate(["One", "Two", "A/B"], 1)
    db["chapters"].insert_all({"job": "j", "number": n, "title": title} for n, title in titles)
    db["outputs"].insert_all({"owner": "j", "digest": "d", "path": p} for p in chapters + books)
    migrations.apply(db, stop_before="remember_books")
    targets = {row["path"]: row["target"] for row in db["outputs"].rows}
    assert [targets[path] for path in chapters] == ["/a/*.mp3"] * 3 + ["/own/*.mp3"] * 2
    assert [targets[path] for path in books] == books
