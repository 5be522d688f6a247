"""Pronunciations, and what was heard beside what is written."""

from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import zbook
from zbook.cli.review import retake
from zbook.pipeline.book import Paragraph
from zbook.pipeline.check.differences import word_runs
from zbook.pipeline.spoken.infer_readings import readings_between
from zbook.pipeline.spoken.lexicon import Lexicon
from zbook.pipeline.spoken.reading import SpokenText
from zbook.pipeline.spoken.speller import spoken_form

render = partial(zbook.render, language="en", format="wav")
NAMES = {"Siobhan": "Shivawn", "Bezukhov": "Be zoo koff", "Niamh": "Neev"}
WORDS = [*NAMES, "Siobhan’s", "Mr.", "1812", "£5", "the", "boat,", "“left”", "at", "noon."]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=10).map(" ".join)


def say(text, entries):
    return spoken_form(Paragraph(text), "en", Lexicon(entries.items())).spoken


@pytest.mark.parametrize(
    ("text", "word", "words"),
    [
        ("Mr. Bezukhov paid £5 in 1812.", "Bezukhov", "Bezookov"),
        ("Siobhan Bezukhov Niamh came.", "Bezukhov", "Bez"),
        ("Bezukhov Siobhan came, and Siobhan’s cat.", "Siobhan", "Shi vaun"),
        ("In 1812 Niamh left.", "1812", "one eight one two"),
        ("Niamh Smith and SMITH, no smith.", "Smith", "Smythe"),
        ("Niamh likes R&B.", "&", "n"),
        ("Mr. Niamh went to New York.", "New York", "the city"),
    ],
)
def test_a_new_reading_gives_what_the_lexicon_would_have(engine, write_book, text, word, words):
    (lexicon := Path("names.txt")).write_text("".join(f"{a} = {b}\n" for a, b in NAMES.items()))
    render(write_book("tale", text), lexicon=lexicon)
    assert zbook.pronounce(word, words)[0].rendered == 1
    assert engine.requests[-1].text == say(text, NAMES | {word: words})


@settings(max_examples=60)
@given(texts, texts)
def test_readings_and_runs_lose_no_text(text, heard):
    spoken = say(text, NAMES)
    assert SpokenText(text, readings_between(text, spoken)).spoken == spoken
    assert "".join(run.written for run in word_runs(text, spoken, heard, "en")) == text
    assert [run.heard for run in word_runs(text, spoken, spoken.upper(), "en")] == [text]


@pytest.mark.parametrize(
    ("heard", "differences"),
    [
        ("mister Shivawn saw any one at the cafe in eighteen twelve", []),
        (" Mr. Shivawn saw anyone at the café in 1813.", [("1812.", "1813.")]),
        ("Mr. Shivawn saw anyone in 1812.", [("at the café ", "")]),
        ("Mr. Shivawn saw saw anyone at the cafe in 1812. Bye.", [("", "saw "), ("", "Bye.")]),
        ("", [("Mr. Siobhan saw anyone at the café in 1812.", "")]),
    ],
)
def test_only_what_sounds_different_is_marked(heard, differences):
    text = "Mr. Siobhan saw anyone at the café in 1812."
    runs = word_runs(text, say(text, NAMES), heard, "en")
    assert [(r.written, r.heard) for r in runs if r.written != r.heard] == differences


def test_a_pronunciation_keeps_the_text_and_lasts(engine, write_book, tmp_path):
    (tmp_path / "names.txt").write_text("Niamh = Neev\n")
    book = write_book("tale", "Niamh met Siobhan in 1812.", "The boat left.", "Siobhan sang.")
    (first,) = render(book, lexicon="names.txt")
    written = [chunk.text for chunk in zbook.review(everything=True)]
    zbook.retake([6], text="Siobhan sang twice.")
    assert zbook.pronounce("Siobhan", "Shivawn")[0].rendered == 2
    assert engine.attempts("Neev met Shivawn in eighteen twelve.")
    assert engine.attempts("Shivawn sang twice.")
    assert [c.text for c in zbook.review(everything=True)] == [*written[:5], "Siobhan sang twice."]
    zbook.clean()
    assert render(book, lexicon="names.txt")[0].rendered == 0
    zbook.retake([2], text="In 1813 Siobhan left Niamh.")
    assert engine.requests[-1].text == "In eighteen thirteen Shivawn left Neev."
    assert CliRunner().invoke(retake, [first.job, "--say", "boat=bote"]).exit_code == 0
    assert engine.requests[-1].text.endswith("The bote left.")


def test_a_pronunciation_that_cannot_apply_changes_nothing(engine, book):
    render(book)
    for written, spoken, cause in [
        ("app", "ap", "No chunk"),
        ("", "a", "written = spoken"),
        ("apple", " ", "words to say"),
        ("apple", "a\ud800", "control character"),
    ]:
        with pytest.raises(zbook.UsageError, match=cause):
            zbook.pronounce(written, spoken)
    assert "its own chunks" in str(CliRunner().invoke(retake, ["1", "--say", "a=b"]).exception)
    assert zbook.status()[0].state == "done"


def test_a_joined_take_has_the_fault_of_its_half(engine, write_book):
    engine.faults = {"boat": ["silent"] * 9}
    (result,) = render(
        write_book("two", "The apple fell from the old tree. The boat left at noon.")
    )
    joined = zbook.proof_chunk(result.job, 2).takes[-1]
    zbook.retake([2], take=1)
    detail = zbook.proof_chunk(result.job, 2)
    assert (detail.state, detail.take, len(detail.takes)) == ("done", 1, 3)
    assert joined.fault and detail.takes[-1] == joined
