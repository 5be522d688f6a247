"""Corrections and pronunciations, when a book is planned anew."""

import random
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
from click.testing import CliRunner

import zbook
from zbook.cli import main
from zbook.jobs.store.workspace import open_workspace
from zbook.pipeline.book import Book, Chapter, Metadata, Paragraph
from zbook.pipeline.plan.corrections import BookText, correct_book, undoing, with_piece

render = partial(zbook.render, language="en", format="wav")
TYPO = "Siobhan saw teh cat by the old mill. “Come here,” she said, and the cat came to her."
DIALOGUE = {"dialogue_voice": "piper:en_US-john-medium"}
WORDS = "the old grey boat came slowly over water Siobhan Niamh 1066 £5 teh Mr."


def lexicon(*entries):
    Path("names.txt").write_text("\n".join(entries))
    return "names.txt"


def said():
    with open_workspace() as workspace:
        job = workspace.jobs.load(zbook.status()[0].job)
        return " ".join(stored.chunk.spoken for stored in workspace.jobs.chunks(job))


def warnings(caplog):
    return [record for record in caplog.records if record.levelname == "WARNING"]


def texts():
    return [chunk.text for chunk in zbook.review(everything=True)]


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
    assert render(corrected, forget=["lexicon"])[0].rendered == 0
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
    assert (render(corrected, forget=[*recut])[0].rendered, said()) == (0, before)


def test_a_correction_that_has_no_place_is_named_and_kept(corrected, caplog):
    text = corrected.read_text()
    render(corrected, chapters="2")
    for same in text.replace("teh", "the"), text:
        corrected.write_text(same)
        render(corrected)
    assert not warnings(caplog)
    corrected.write_text(text.replace("teh", "one"))
    render(corrected)
    assert "no longer fits, and is not used: the" in caplog.text
    render(corrected)
    assert len(warnings(caplog)) == 1 and not zbook.corrections()[0].used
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
    assert "Shivawn. A novel." in said() and not warnings(caplog)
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
        render(corrected, reset=True, **options)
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


def test_a_correction_passes_through_the_lexicon(engine, write_book):
    render(book := write_book("a", "Then Siobhn left."), lexicon=lexicon("Siobhan = Shivawn"))
    Path("names.txt").unlink()
    zbook.retake([2], replace=("Siobhn", "Siobhan"))
    assert engine.requests[-1].text == "Then Shivawn left."
    assert render(book, speed=1.1)[0].rendered == 0


@pytest.mark.parametrize(("old", "new"), [("mill", "barn"), ("Siobhan saw", "Nobody fed")])
def test_a_correction_survives_an_edit_elsewhere_in_its_chunk(corrected, old, new):
    corrected.write_text(corrected.read_text().replace(old, new))
    render(corrected)
    assert texts()[1] == TYPO.replace("teh", "the").replace(old, new)


def test_a_correction_that_lengthens_a_full_chunk_is_not_cut_anew(engine, write_book):
    book = write_book("a", "The boat left at noon. The cat stayed home.")
    render(book, chars_per_second=15, max_seconds=3)
    zbook.retake([2], replace=("cat", "old grey cat"))
    assert render(book, speed=1.1)[0].rendered == 0


@pytest.fixture(params=["“Line {} is here,” said Alice.", "“No,” said Alice."])
def twins(request, engine, write_book):
    book = write_book("twins", "\n\n".join(request.param.format(n) for n in range(32)))
    render(book, chars_per_second=60, **DIALOGUE)
    return book, [n for n, text in enumerate(texts(), 1) if text == "said Alice."]


def test_a_correction_changes_one_of_32_twins(twins):
    book, numbers = twins
    zbook.retake([numbers[9]], text="said Bob.")
    zbook.retake([numbers[10]], text="said Cy.")
    zbook.undo([1])
    wanted = texts()
    assert [wanted[n - 1] for n in numbers] == ["said Alice."] * 10 + ["said Cy."] + 21 * [
        "said Alice."
    ]
    book.write_text(book.read_text() + "And that was all.\n")
    render(book, seed=1)
    assert texts()[: numbers[-1] - 1] == wanted[: numbers[-1] - 1]


def test_a_twin_does_not_inherit_the_correction_of_a_deleted_line(engine, write_book):
    lines = [f"“Line {n} is here,” said Alice." for n in range(9)]
    render(book := write_book("twins", "\n\n".join(lines)), **DIALOGUE)
    zbook.retake([11], text="said Bob.")
    assert "4 is here,” said Bob." in " ".join(texts())
    write_book("twins", "\n\n".join(["“New,” said Alice.", *lines]))
    render(book)
    assert "4 is here,” said Bob." in " ".join(texts()) and said().count("Bob") == 1
    write_book("twins", "\n\n".join(lines[:4] + lines[5:]))
    render(book)
    assert "Bob" not in said()


def test_retakes_and_chosen_takes_belong_to_one_twin(twins):
    book, numbers = twins

    def takes():
        return [c.take for c in zbook.review(everything=True) if c.text == "said Alice."]

    zbook.retake([numbers[3]])
    assert zbook.retake([numbers[7]])[0].rendered == 1
    zbook.retake([numbers[20]], take=2)
    wanted = [{3: 2, 7: 3, 20: 2}.get(n, 1) for n in range(32)]
    assert takes() == wanted
    book.write_text(book.read_text().replace("Chapter 1", "Chapter 1\n\nIt began."))
    render(book, seed=1)
    render(book, seed=0)
    assert takes() == wanted


def test_a_text_that_drops_most_of_a_chunk_needs_force(engine, write_book):
    render(write_book("a", text := " ".join(f"This is line {n}." for n in range(10))))
    with pytest.raises(zbook.UsageError, match="drop most"):
        zbook.retake([2], text="Just five words stay here.")
    assert (texts()[1], zbook.status()[0].state) == (text, "done")
    zbook.retake([2], text="Just five words stay here.", force=True)
    assert texts()[1] == "Just five words stay here."


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("the cat came", "it came", "and it came to her."),
        ('"Come here,"', "“Sit,”", "“Sit,” she said"),
        ("to her", "", "the cat came ."),
        ("cat", "dog", "2 times"),
        ("cow", "dog", "does not have"),
        ("", "dog", "does not have"),
    ],
)
def test_a_few_words_are_replaced_in_one_place(corrected, old, new, outcome):
    run = CliRunner().invoke(main, ["retake", "2", "--replace", old, new])
    assert outcome in (run.stderr if run.exit_code else texts()[1])
    assert len(zbook.corrections()) == (1 if run.exit_code else 2)


def test_corrections_and_pronunciations_are_listed_and_undone(corrected, engine):
    first = zbook.review(everything=True)[3].takes
    zbook.pronounce("dog", "dawg")
    assert [(c.number, c.chunk, c.written, c.replacement) for c in zbook.corrections()] == [
        (1, 2, "teh", "the"),
        (2, None, "dog", "dawg"),
    ]
    assert "dawg" in CliRunner().invoke(main, ["corrections"]).stdout
    with pytest.raises(zbook.UsageError, match="no correction 3"):
        zbook.undo([3])
    spoken = len(engine.requests)
    assert CliRunner().invoke(main, ["undo", "1", "2"]).exit_code == 0
    assert (zbook.corrections(), len(engine.requests), texts()[1]) == ([], spoken, TYPO)
    assert zbook.review(everything=True)[3].takes == first
    assert render(corrected, speed=1.1)[0].rendered == 0


def test_typing_the_words_back_leaves_no_correction(corrected):
    zbook.retake([2], text=TYPO)
    assert zbook.corrections() == []


def test_numbers_reach_the_book_that_they_were_shown_for(engine, write_book):
    (first,) = render(write_book("a", "The apple fell."))
    render(other := write_book("b", "The boat left."))
    zbook.review("a.txt")
    assert zbook.retake([2])[0].job == zbook.retake([1])[0].job == first.job
    render(other, seed=1)
    with pytest.raises(zbook.UsageError, match="Name the job"):
        zbook.retake([2])


@pytest.mark.parametrize("seed", range(150))
def test_any_changes_of_chunks_are_found_in_the_book_and_can_be_undone(seed):
    dice = random.Random(seed)

    def words(least, most):
        return dice.choices(
            [*WORDS.split(), "—", "灯火", "end.\n\nThen"], k=dice.randint(least, most)
        )

    def letters(pieces):
        return BookText(pieces).letters

    def cut(text):
        """The same words in other chunks."""
        parts = text.split(" ")
        ends = [0, *sorted(dice.sample(range(1, len(parts)), 4)), len(parts)]
        return [" ".join(parts[a:b]) + " " for a, b in pairwise(ends)]

    written = " ".join(["So", *words(40, 90), "ends."])
    book = Book(
        Metadata("", None, "en"), [Chapter("", [*map(Paragraph, written.split("\n\n"))])], []
    )
    pieces, corrections = cut(written), []
    for _ in range(4):
        index = dice.randrange(len(pieces))
        own = pieces[index].strip().split(" ")
        at = dice.randrange(len(own) + 1)
        own[at : at + dice.choice([0, 1, 3])] = words(0, 3)
        new = " ".join(own or ["word"]) + " "
        corrections = with_piece(pieces, corrections, index, new)
        pieces[index] = new
        fixed, corrections, lost = correct_book(book, corrections)
        found = "\n\n".join(each.text for each in fixed.chapters[0].paragraphs)
        assert (found.split(), lost) == ("".join(pieces).split(), [])
        assert letters(BookText(pieces).changed(undoing(corrections).values())) == letters(
            [written]
        )
        pieces = cut(found)
