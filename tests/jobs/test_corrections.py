"""Corrections and pronunciations, when a book is planned anew."""

import random
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import zbook
from zbook.jobs.workspace import open_workspace
from zbook.pipeline.book import Book, Chapter, Metadata, Paragraph
from zbook.pipeline.corrections import CorrectedPlan
from zbook.pipeline.plan import plan_book

render = partial(zbook.render, language="en", format="wav")
TYPO = "Siobhan saw teh cat by the old mill. “Come here,” she said, and the cat came to her."
DIALOGUE = {"dialogue_voice": "piper:en_US-john-medium"}
WORDS = "the old grey boat came slowly over water Siobhan Niamh 1066 £5 teh Mr."


def lexicon(*entries):
    Path("names.txt").write_text("\n".join(entries))
    return "names.txt"


def said():
    with open_workspace() as workspace:
        job = workspace.queue.load(zbook.status()[0].job)
        return " ".join(queued.chunk.spoken for queued in workspace.queue.chunks(job))


@pytest.fixture
def corrected(engine, write_book):
    render(book := write_book("typo", TYPO, "The dog ran home."))
    zbook.retake([2], text=TYPO.replace("teh", "the"))
    return book


def test_corrections_last_when_a_lexicon_says_their_chunks_otherwise(engine, book, tmp_path):
    render(book)
    zbook.retake([4], text="The ship left at 12.")
    zbook.pronounce("apple", "appul")
    (names := tmp_path / "names.txt").write_text("left = departed\ntree = oak\n")
    assert render(book, lexicon=names)[0].rendered == 2
    assert {request.text for request in engine.requests[-2:]} == {
        "The ship departed at twelve.",
        "The appul fell from the oak.",
    }
    assert zbook.review(everything=True)[3].text == "The ship left at 12."


def test_a_correction_outlasts_a_selection_and_a_lexicon_that_comes_and_goes(corrected):
    names = lexicon("Siobhan = Shivawn")
    render(corrected, chapters="2", lexicon=names)
    render(corrected, lexicon=names)
    assert "Shivawn saw the cat" in said()
    assert render(corrected)[0].rendered == 0
    assert "Siobhan saw the cat" in said()


@pytest.mark.parametrize("take", [1, 2])
def test_a_chosen_take_stays_when_its_pronunciation_moves_into_the_lexicon(engine, book, take):
    render(book)
    zbook.pronounce("apple", "appul")
    zbook.retake([2])
    zbook.retake([2], take=take)
    render(book, lexicon=lexicon("apple = appul"))
    assert zbook.review(everything=True)[1].take == take


@pytest.mark.parametrize("recut", [{"max_seconds": 2}, DIALOGUE])
def test_corrections_outlast_other_cuts(corrected, recut):
    zbook.pronounce("came", "kame")
    before = said()
    assert render(corrected, **recut)[0].chunks > 4
    assert said() == before
    assert TYPO.replace("teh", "the") in " ".join(c.text for c in zbook.review(everything=True))
    assert render(corrected, **recut)[0].rendered == 0
    assert (render(corrected)[0].rendered, said()) == (0, before)


def test_a_correction_that_has_no_place_is_named_and_kept(corrected, caplog):
    text = corrected.read_text()
    render(corrected, chapters="2")
    for same in text.replace("teh", "the"), text:
        corrected.write_text(same)
        render(corrected)
    assert not caplog.messages
    corrected.write_text(text.replace("mill", "barn"))
    render(corrected)
    assert "no longer fits, and is not used: Siobhan saw the" in caplog.text
    render(corrected)
    assert len(caplog.messages) == 1
    corrected.write_text(text)
    render(corrected)
    assert "saw the cat" in said()


def test_a_correction_stays_off_a_passage_that_is_only_written_alike(engine, tmp_path):
    (book := tmp_path / "a.md").write_text("# IV\n\nShe wrote one word.\n\n# V\n\nIV\n")
    render(book, chapters="1")
    zbook.retake([1], text="The Ward")
    for chapters in "2", None, None:
        render(book, chapters=chapters)
        assert said().endswith("five IV")
    assert said().startswith("The Ward")


def test_credits_keep_a_correction_under_a_new_lexicon(engine, book, caplog):
    acx = partial(zbook.render, book, language="en", preset="acx", tags={"title": "Siobhan"})
    acx()
    zbook.retake([7], text="Siobhan. A novel.")
    acx(lexicon=lexicon("Siobhan = Shivawn"))
    assert "Shivawn. A novel." in said() and not caplog.messages
    acx(tags={"title": "Other"})
    assert "no longer fits, and is not used: Siobhan. A novel." in caplog.text


def test_a_pronunciation_reaches_the_credits_of_a_later_export(engine, book):
    render(book)
    export = partial(zbook.export, output="acx", preset="acx", tags={"narrator": "Niamh"})
    export()
    zbook.pronounce("Niamh", "Neev")
    render(book)
    export(tags={"narrator": "Niamh", "title": "Other"})
    assert "Other. Narrated by Neev" in said()


def test_a_lexicon_changes_only_its_own_words_in_a_correction(engine, write_book):
    render(book := write_book("pipe", "You lead teh way, Mr. Nguyen, with the lead pipe."))
    zbook.retake([2], text="You lead the way, Mrs. Nguyen, with the lead pipe.")
    zbook.pronounce("way", "weigh")
    render(book, lexicon=lexicon("lead pipe = led pipe", "Nguyen = Win", "way = road"))
    assert said().endswith("You lead the weigh, Missus Win, with the led pipe.")


def test_a_correction_does_not_spread_to_chunks_that_a_new_cut_makes_alike(engine, write_book):
    text = "“No,” said Alice. “Yes,” said Alice. “Perhaps,” said Alice."
    render(book := write_book("tags", text))
    zbook.retake([2], text=text.replace("Alice.", "Alice crossly.", 1))
    render(book, **DIALOGUE)
    assert (said().count("crossly"), said().count("Alice")) == (1, 3)


def test_corrections_build_on_each_other_and_the_later_pronunciation_wins(corrected):
    zbook.pronounce("mill", "mil")
    render(corrected, **DIALOGUE)
    first = zbook.review(everything=True)[1]
    zbook.retake([2], text=first.text.replace("old", "new"))
    zbook.pronounce("mill", "mull")
    for options in {}, {"max_seconds": 2}, DIALOGUE:
        render(corrected, **options)
        assert "saw the cat by the new mull." in said()


def test_a_pronunciation_outlasts_an_edit_of_the_book(engine, book):
    render(book)
    zbook.pronounce("apple", "appul")
    assert render(book)[0].rendered == 0
    book.write_text(book.read_text().replace("tree", "roof"))
    render(book)
    assert "appul fell from the roof" in said()


@pytest.mark.parametrize("take", [1, 2])
def test_a_chosen_take_stays_when_its_correction_is_made_in_the_book(corrected, take):
    zbook.retake([2])
    zbook.retake([2], take=take)
    corrected.write_text(corrected.read_text().replace("teh", "the"))
    render(corrected)
    assert zbook.review(everything=True)[1].take == take


def test_a_deleted_sentence_stays_out_when_it_becomes_a_chunk(engine, write_book):
    parts = "She went home to tea. ", "All rights are reserved. ", "Then she went to bed."
    render(book := write_book("notice", "".join(parts)))
    zbook.retake([2], text=parts[0] + parts[2])
    assert render(book, max_seconds=2)[0].chunks == 3
    assert said().endswith(parts[0] + parts[2])


@pytest.mark.parametrize("seed", range(30))
def test_new_cuts_give_exactly_the_corrected_words(seed):
    dice = random.Random(seed)

    def sentence():
        return f"Then {' '.join(dice.choices(WORDS.split(), k=dice.randint(8, 14)))} again."

    def plan(seconds):
        book = Book(Metadata("", None, "en"), [Chapter("", paragraphs)], [])
        return plan_book(book, chars_per_second=15, max_seconds=seconds).chapters

    texts = (" ".join(sentence() for _ in range(dice.randint(1, 6))) for _ in range(6))
    paragraphs, wanted = [*map(Paragraph, texts)], []
    anew = CorrectedPlan(
        plan(dice.choice([5, 8, 40])), lambda c, text: replace(c, text=text, spoken=text)
    )
    for old in plan(dice.choice([15, 25]))[0].chunks:
        words = old.text.split()
        at, gone = dice.randrange(len(words)), dice.choice([0, 1, 3, len(words)])
        words[at : at + gone] = dice.choices(WORDS.split(), k=dice.randint(at == 0, 3))
        assert anew.correct(old.text, " ".join(words), 1, or_elsewhere=False) == 1
        wanted += words
    assert "".join(" ".join(c.text for c in anew.chapters()[0].chunks).split()) == "".join(wanted)
