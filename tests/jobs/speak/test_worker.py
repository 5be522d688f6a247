from functools import partial

import pytest

import zbook
from zbook.jobs.speak.policy import MAX_ATTEMPTS
from zbook.pipeline.check.signal import CUT_OFF

# Detecting the language would take longer than all the rest.
render = partial(zbook.render, language="en")


@pytest.mark.parametrize("fault", ["empty", "nan", "silent", 0.2])
def test_a_failed_attempt_gets_another_seed(engine, book, fault):
    engine.faults["boat"] = [fault, fault]
    (result,) = render(book)
    assert len({request.seed for request in engine.attempts("boat")}) == 3
    assert len(engine.attempts("apple")) == 1
    assert (result.flagged, result.rendered) == (0, result.chunks)


def test_a_chunk_that_never_passes_is_flagged_with_its_best_take(engine, book):
    engine.faults["boat"] = [30.0, "silent", 2.0, "empty"]
    (result,) = render(book)
    assert len(engine.attempts("boat")) == MAX_ATTEMPTS
    (flagged,) = result.flagged_chunks
    assert (flagged.chapter, flagged.fault) == (2, CUT_OFF)
    assert (len(flagged.takes), flagged.take) == (3, 3)
    (again,) = render(book)
    assert (again.rendered, again.flagged, zbook.status()[0].flagged) == (0, 1, 1)


def test_a_chunk_with_no_audio_means_no_book_until_a_resume_gets_some(engine, book, tmp_path):
    engine.faults["boat"] = ["empty"] * MAX_ATTEMPTS
    with pytest.raises(zbook.Unfinished, match=r"chapter 2 gave no audio.*boat"):
        render(book, check=False)
    assert not list(tmp_path.glob("*.m4b"))
    (result,) = zbook.resume()
    assert result.rendered == 1
    assert len({request.seed for request in engine.attempts("boat")}) == MAX_ATTEMPTS + 1


def test_an_unchecked_take_is_checked_before_a_checked_job_uses_it(engine, book):
    engine.faults["boat"] = [0.2]
    assert render(book, check=False)[0].flagged == 0
    assert len(engine.attempts("boat")) == 1
    assert render(book, check=True)[0].rendered == 1
    assert len(engine.attempts("boat")) == 2


def test_a_seed_follows_the_words_and_not_their_place(engine, write_book, monkeypatch, tmp_path):
    one, two = "The first of them went north.", "The other went south."
    render(write_book("a", one, two))
    monkeypatch.setenv("ZBOOK_HOME", str(tmp_path / "elsewhere"))
    render(write_book("b", "A new opening was written.", two, "And a new end."))
    render(write_book("c", one, two), seed=1)
    first, moved, reseeded = (request.seed for request in engine.attempts("south"))
    assert first == moved != reseeded


def test_books_share_one_batch_and_the_words_they_have_in_common(engine, write_book, tmp_path):
    books = [write_book(name, "They met here.", f"Then {name} left.") for name in ("ann", "bob")]
    engine.batch = 20
    results = render(books, output=tmp_path / "shelf")
    assert [result.output.name for result in results] == ["ann.m4b", "bob.m4b"]
    assert len(engine.batches[0]) == len(engine.requests)
    assert len(engine.attempts("They met")) == 1


def test_one_failed_book_does_not_stop_the_next(engine, write_book):
    books = [write_book(name, f"Then {name} left the town.") for name in ("ann", "bob")]
    engine.faults["ann"] = ["empty"] * MAX_ATTEMPTS
    engine.batch = 1
    with pytest.raises(zbook.Unfinished) as failure:
        render(books)
    assert [job[:3] for job in failure.value.jobs] == ["ann"]
    assert [result.output.exists() for result in failure.value.results] == [True]


def test_an_engine_that_loses_a_request_is_an_error(engine, book):
    def lose(next_request):
        while next_request():
            yield from ()

    engine.speak = lose
    with pytest.raises(zbook.Unfinished, match="stopped before"):
        render(book)


def test_progress_moves_before_the_first_take_and_ends_at_the_total(engine, book):
    reports = []
    render(book, progress=reports.append)
    assert reports[0].done == 0 < reports[1].done
    assert reports[-1].done == pytest.approx(reports[-1].total)


def test_the_last_batch_starts_with_its_longest_chunks(engine, write_book):
    engine.capacity = 3
    zbook.render(write_book("tail", "One.", "A longer one.", "The longest of them all."))
    texts = [request.text for request in engine.requests]
    assert texts[1:3] == ["One.", "The longest of them all."]
    assert sorted(texts[2:], key=len, reverse=True) == texts[2:]
