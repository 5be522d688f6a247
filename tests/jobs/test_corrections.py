"""Corrections and pronunciations, when a book is planned anew."""

import random
from functools import partial
from pathlib import Path

import pytest

import zbook
from zbook.jobs.workspace import open_workspace
from zbook.pipeline.book import Book, Chapter, Metadata, Paragraph
from zbook.pipeline.corrections import Corrector, Wording, merge
from zbook.pipeline.lexicon import Lexicon
from zbook.pipeline.plan import plan_book

render = partial(zbook.render, language="en", format="wav")
TYPO = "Siobhan saw teh cat by the old mill. “Come here,” she said, and the cat came to her."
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


@pytest.mark.parametrize(
    "recut", [{"max_seconds": 2}, {"dialogue_voice": "piper:en_US-john-medium"}]
)
def test_corrections_outlast_other_cuts(corrected, recut):
    zbook.pronounce("came", "kame")
    before = said()
    assert render(corrected, **recut)[0].chunks > 4
    assert said() == before
    assert TYPO.replace("teh", "the") in " ".join(c.text for c in zbook.review(everything=True))


def test_a_correction_that_has_no_place_is_named_and_kept(corrected, caplog):
    text = corrected.read_text()
    render(corrected, chapters="2")
    for same in text.replace("teh", "the"), text:
        corrected.write_text(same)
        render(corrected)
    assert not caplog.messages
    corrected.write_text(text.replace("mill", "barn"))
    render(corrected)
    assert "chapter 1 no longer fits the book, and is not used: Siobhan saw the" in caplog.text
    corrected.write_text(text)
    render(corrected)
    assert "saw the cat" in said()


def test_a_correction_stays_off_a_passage_that_is_only_written_alike(engine, tmp_path):
    (book := tmp_path / "a.md").write_text("# IV\n\nShe wrote one word.\n\n# V\n\nIV\n")
    render(book)
    zbook.retake([1], text="The Ward")
    for chapters in None, "2", None:
        render(book, chapters=chapters)
        assert said().endswith("five IV")
    assert said().startswith("The Ward")


def test_credits_keep_a_correction_under_a_new_lexicon(engine, book):
    acx = partial(zbook.render, book, language="en", preset="acx", tags={"title": "Siobhan"})
    acx()
    zbook.retake([7], text="Siobhan. A novel.")
    acx(lexicon=lexicon("Siobhan = Shivawn"))
    assert "Shivawn. A novel." in said()


def test_a_pronunciation_reaches_the_credits_of_a_later_export(engine, book):
    render(book)
    export = partial(zbook.export, output="acx", preset="acx", tags={"narrator": "Niamh"})
    export()
    zbook.pronounce("Niamh", "Neev")
    render(book)
    export(tags={"narrator": "Niamh", "title": "Other"})
    assert "Other. Narrated by Neev" in said()


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "both"),
    [
        ("lead teh way, lead pipe", "lead the way, lead pipe", "lead teh way, led pipe",
         "lead the way, led pipe"),
        ("Mister Nguyen", "Missus Nguyen", "Mister Win", "Missus Win"),
        ("a Bob b", "a Rob b", "a Bo bee b", "a Rob b"),
        ("a Bob b", "a Rob b", "a Bob Junior b", "a Rob b"),
        ("a cat, dog", "a hat, dog", "a cat dog", "a hat, dog"),
        ("cat&dog", "hat&dog", "cat and dog", "hat&dog"),
        ("So go on Bob and sit", "go on Bob and sit down", "So go on Rob and sit",
         "go on Rob and sit down"),
    ],
)  # fmt: skip
def test_changes_merge_by_their_place(base, ours, theirs, both):
    assert merge(base, ours, theirs) == both


@pytest.mark.parametrize("seed", [*range(20), 65, 134, 195, 554])
def test_a_carried_correction_neither_drops_nor_doubles_a_word(seed):
    dice = random.Random(seed)

    def sentence():
        return f"Then {' '.join(dice.choices(WORDS.split(), k=dice.randint(8, 14)))} again."

    paragraphs = [" ".join(sentence() for _ in range(dice.randint(1, 6))) for _ in range(6)]

    def chunks(texts, seconds, names):
        book = Book(Metadata("", None, "en"), [Chapter("", [*map(Paragraph, texts)])], [])
        plan = plan_book(book, chars_per_second=15, max_seconds=seconds, lexicon=Lexicon(names))
        return plan.chapters[0].chunks

    names, old_names = [("Siobhan", "Shi vaun"), ("grey boat", "ship")], [("Niamh", "Neev")]
    new = chunks(paragraphs, dice.choice([5, 8, 40]), names)
    corrector = Corrector(new, "en")
    for old in chunks(paragraphs, dice.choice([15, 25]), old_names):
        before = Wording(old.text, old.spoken)
        after = Wording(*(words.replace("teh", "that very") for words in before))
        (run,) = corrector.find_whole(old.text) or corrector.find_recut(old.text)
        assert corrector.correct(run, before, after)
    changed = dict(corrector.corrected())
    carried = [changed.get(index, chunk) for index, chunk in enumerate(new)]
    wanted = chunks([text.replace("teh", "that very") for text in paragraphs], 40, names)
    for side in "text", "spoken":
        ours, right = (" ".join(getattr(c, side) for c in each) for each in (carried, wanted))
        # Beside a correction, a word may keep its earlier pronunciation.
        for written, spoken in *names, *old_names:
            ours, right = ours.replace(spoken, written), right.replace(spoken, written)
        assert ours.split() == right.split()
