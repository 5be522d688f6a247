"""Retakes, and edits to the book."""

import random
from functools import partial

import pytest

import zbook
from zbook.pipeline.book import Book, Chapter, Metadata, Paragraph
from zbook.pipeline.plan.planning import plan_book

render = partial(zbook.render, language="en", format="wav")
WORDS = "the old grey boat came slowly over water and went under a bridge at night"


def sentence(dice):
    return " ".join(dice.choices(WORDS.split(), k=dice.randint(3, 30))).capitalize() + "."


def spoken_chunks(paragraphs, earlier=frozenset()):
    chapter = Chapter("", [Paragraph(" ".join(sentences)) for sentences in paragraphs])
    book = Book(Metadata("", None, "en"), [chapter], [])
    plan = plan_book(book, chars_per_second=15, earlier=earlier)
    return [chunk.spoken for chunk in plan.chapters[0].chunks]


@pytest.mark.parametrize("seed", range(25))
def test_an_inserted_or_deleted_sentence_changes_at_most_two_chunks(seed):
    dice = random.Random(seed)
    paragraphs = [[sentence(dice) for _ in range(dice.choice([1, 2, 4, 20]))] for _ in range(20)]
    chunks = spoken_chunks(paragraphs)
    assert spoken_chunks(paragraphs, frozenset(chunks)) == chunks
    for _ in range(3):
        sentences = dice.choice(paragraphs[:4])
        at = dice.randrange(len(sentences))
        if dice.random() < 0.7 or len(sentences) == 1:
            sentences.insert(at, sentence(dice))
        else:
            del sentences[at]
        earlier, chunks = frozenset(chunks), spoken_chunks(paragraphs, frozenset(chunks))
        assert 1 <= len(set(chunks) - earlier) <= 2
        assert " ".join(chunks).split() == " ".join(map(" ".join, paragraphs)).split()
        assert max(map(len, chunks)) <= 600


def test_an_edit_pays_for_its_own_chunks_and_a_gap_for_none(engine, write_book, tmp_path):
    dice = random.Random(0)
    sentences = [sentence(dice) for _ in range(60)]
    assert render(write_book("long", " ".join(sentences)))[0].rendered > 9
    sentences.insert(1, "Then Siobhan came in at last, and she was wet through.")
    book = write_book("long", " ".join(sentences))
    assert 1 <= render(book)[0].rendered <= 2
    assert render(book, gaps={"chunk_ms": 900})[0].rendered == 0
    (tmp_path / "names.txt").write_text("Siobhan = Shivawn\n")
    assert render(book, lexicon=tmp_path / "names.txt")[0].rendered == 1
    longer = zbook.plan(book, language="en", max_seconds=60).chapters[0].chunks
    assert max(chunk.seconds for chunk in longer) > 45


def test_a_retake_is_new_keeps_the_old_take_and_outlasts_a_render(engine, book):
    (first,) = render(book)
    before = first.output.read_bytes()
    (result,) = zbook.retake([4])
    assert result.rendered == 1 and result.output.read_bytes() != before
    assert len({request.seed for request in engine.attempts("boat")}) == 2
    book.write_text("Prologue\n\nIt was new.\n\n" + book.read_text())
    assert render(book)[0].rendered == 2
    chunk = zbook.review(everything=True)[5]
    assert (len(chunk.takes), chunk.take) == (2, 2)
    assert zbook.retake([6], take=1)[0].rendered == 0
    assert zbook.review(everything=True)[5].take == 1


def test_a_retake_that_goes_worse_leaves_the_good_take(engine, book):
    render(book)
    engine.faults["boat"] = ["silent"] * 4
    assert zbook.retake([4])[0].flagged == 0
    assert zbook.review(everything=True)[3].take == 1


def test_corrected_text_is_spelled_out_and_lasts_while_the_words_do(engine, book):
    render(book)
    zbook.retake([4], text="The ship left at 12.")
    assert engine.requests[-1].text == "The ship left at twelve."
    assert render(book)[0].rendered == 0
    assert zbook.review(everything=True)[3].text == "The ship left at 12."
    book.write_text(book.read_text().replace("at noon", "at dusk"))
    render(book)
    assert zbook.review(everything=True)[3].text == "The boat left at dusk."


def test_an_accepted_take_is_no_longer_flagged(engine, book):
    engine.faults["boat"] = [0.3] * 4
    assert render(book)[0].flagged == 1
    (result,) = zbook.retake([zbook.review()[0].chunk], accept=True)
    assert (result.flagged, result.rendered, zbook.review()) == (0, 0, [])
    assert render(book)[0].flagged == 0


@pytest.mark.parametrize(
    ("chunks", "options"),
    [
        ([], {}),
        ([0], {}),
        ([7], {}),
        ([1], {"take": 2}),
        ([1], {"text": " "}),
        ([1], {"text": "* * *"}),
        ([1, 2], {"text": "Both."}),
        ([1], {"text": "New.", "accept": True}),
    ],
)
def test_a_wrong_retake_changes_nothing(engine, book, chunks, options):
    render(book)
    with pytest.raises(zbook.UsageError):
        zbook.retake(chunks, **options)
    assert zbook.status()[0].state == "done"


def test_a_few_chapters_replace_neither_the_book_nor_its_boundaries(engine, write_book):
    dice = random.Random(1)
    sentences = [sentence(dice) for _ in range(80)]
    render(write_book("long", " ".join(sentences), "The end."))
    book = write_book("long", " ".join([sentence(dice) * 2, *sentences]), "The end.")
    (whole,) = render(book)
    before = whole.output.read_bytes()
    assert render(book, chapters="2")[0].output.name == "long (chapters 2).wav"
    assert whole.output.read_bytes() == before
    assert render(book)[0].rendered == 0


def test_no_chunk_ends_on_a_speakers_name():
    dice = random.Random(0)
    play = [line for _ in range(60) for line in (["Algernon"], [sentence(dice)])]
    assert not any(chunk.endswith("Algernon") for chunk in spoken_chunks(play))
