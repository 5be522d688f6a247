"""A book is known by its content, wherever its file lies."""

import shutil
from pathlib import Path

import pytest

import zbook

MILL = (
    "The miller woke before dawn and opened the sluice to let the water run.",
    "His daughter carried sacks of barley up the narrow wooden stairs all morning.",
    "By evening the flour lay white on every beam, and the wheel stood still.",
)
SEA = (
    "Nobody aboard had seen land for forty days when a gull settled on our mast.",
    "Our captain ordered soundings, and found sand at ninety fathoms.",
    "We anchored in a green bay under cliffs that no chart had named.",
)


@pytest.fixture
def mill(engine, write_book):
    return write_book("mill", *MILL)


@pytest.fixture
def sea(engine, write_book):
    return write_book("sea", *SEA)


def render(books, **options):
    return zbook.render(books, **options)[0]


def audio():
    return {p: (p.stat().st_mtime_ns, p.read_bytes()) for p in Path().resolve().rglob("*.wav")}


def correct(job, old, new):
    chunks = zbook.review(job, everything=True)
    zbook.retake([next(c.chunk for c in chunks if old in c.text)], job, replace=(old, new))


@pytest.mark.parametrize("name", ["renamed.txt", "folder/mill.txt", "folder/renamed.txt"])
def test_a_moved_book_keeps_its_job_corrections_and_outputs(mill, name):
    first = render(mill, format="wav")
    correct(first.job, "barley", "rye")
    zbook.export(output="fast.wav", speed=1.5)
    before = audio()
    Path("folder").mkdir()
    again = render(mill.rename(name))
    assert (again.job, again.output, again.rendered) == (first.job, first.output, 0)
    assert audio() == before
    (status,) = zbook.status(name)
    assert status.source == str(Path(name).resolve()) and len(status.files) == 2
    assert [(c.replacement, c.used) for c in zbook.corrections()] == [("rye", True)]


def test_a_book_that_was_moved_and_edited_keeps_its_job(mill, write_book):
    first = render(mill, format="wav")
    mill.unlink()
    again = render(write_book("final", MILL[0], MILL[1].replace("barley", "oats"), MILL[2]))
    assert (again.job, again.output, again.rendered) == (first.job, first.output, 1)


def test_a_copy_is_not_rendered_twice(mill):
    first = render(mill, format="wav")
    before = audio()
    again = render(shutil.copy(mill, "copy.txt"))
    assert (again.job, again.rendered) == (first.job, 0)
    assert len(zbook.render(["copy.txt", mill])) == 1
    assert audio() == before
    assert [status.source for status in zbook.status()] == [str(mill)]


def test_copies_on_a_new_shelf_are_one_book(mill):
    Path("shelf").mkdir()
    for name in "ab":
        shutil.copy(mill, f"shelf/{name}.txt")
    for _ in range(2):
        assert len(zbook.render("shelf", output="library", format="wav")) == 1
    assert len(audio()) == len(zbook.status()) == 1


def test_an_edited_copy_is_a_book_of_its_own(mill, write_book):
    first = render(mill, format="wav")
    assert render(write_book("draft", *MILL[:2], "It ended."), format="wav").job != first.job


def test_another_book_under_an_old_name_takes_neither_the_job_nor_its_file(mill, write_book):
    first = render(mill, format="wav")
    before = audio()
    write_book("mill", *SEA)
    with pytest.raises(zbook.ZbookError, match="--force"):
        render(mill, format="wav")
    assert audio() == before
    other = render(mill, output="sea.wav")
    assert other.job != first.job
    assert [status.job for status in zbook.status(str(mill))] == [other.job]
    back = render(write_book("found", *MILL))
    assert (back.job, back.output, back.rendered) == (first.job, first.output, 0)


@pytest.mark.parametrize("together", [False, True])
def test_books_that_swap_names_keep_their_jobs(mill, sea, together):
    first = zbook.render([mill, sea], format="wav")
    before = audio()
    mill.rename("spare")
    sea.rename(mill)
    Path("spare").rename(sea)
    again = zbook.render([sea, mill]) if together else [render(sea), render(mill)]
    assert {(r.job, r.output) for r in again} == {(r.job, r.output) for r in first}
    assert audio() == before
    assert zbook.status(str(sea))[0].job == first[0].job


def test_a_path_names_the_job_of_the_book_that_lies_there_now(mill, sea):
    first = zbook.render([mill, sea], format="wav")
    sea.rename(mill)
    assert zbook.status(str(mill))[0].job == first[1].job


def test_similar_books_that_swap_names_keep_their_jobs(mill, write_book):
    short = write_book("short", *MILL[:2])
    first = zbook.render([mill, short], format="wav")
    before = audio()
    mill.rename("spare")
    short.rename(mill)
    Path("spare").rename(short)
    assert [render(short).job, render(mill).job] == [result.job for result in first]
    assert audio() == before


def test_a_revision_that_is_copied_over_its_original_revises_that_job(mill, write_book):
    first = render(mill, format="wav")
    draft = write_book("draft", *MILL[:2], "It ended.")
    render(draft, format="wav")
    shutil.copy(draft, mill)
    assert render(mill).job == first.job


@pytest.mark.parametrize("output", ["library", None])
def test_a_moved_shelf_is_not_written_again(mill, sea, output):
    Path("shelf").mkdir()
    for book in mill, sea:
        book.move_into("shelf")
    first = zbook.render("shelf", output="library", format="wav")
    before = audio()
    again = zbook.render(Path("shelf").rename("moved"), output=output)
    assert [(r.job, r.written) for r in again] == [(r.job, False) for r in first]
    assert audio() == before


def test_a_shelf_that_moved_with_its_library_is_written_there(mill, sea):
    Path("old/shelf").mkdir(parents=True)
    for book in mill, sea:
        book.move_into("old/shelf")
    first = zbook.render("old/shelf", output="old/library", format="wav")
    Path("old").rename("new")
    again = zbook.render("new/shelf", output="new/library")
    assert [(r.job, r.rendered) for r in again] == [(r.job, 0) for r in first]
    assert len(audio()) == 2 and not Path("old").exists()
    assert {status.state for status in zbook.status()} == {"done"}
