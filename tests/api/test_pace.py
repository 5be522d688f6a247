import pytest

import zbook
from zbook.voices import pace

LANGUAGES = (
    "en zh ja ko ru it pt fr es vi de he nl sv hi ta te th no bn tl ar da id pl uk ro fi hu lt et "
    "sk hr lv"
)
VOICE = "piper:en_US-ljspeech-medium"
PROSE = " ".join(f"The {a} boat came {b}." for a in ("red", "old", "new") for b in ("in", "by"))


@pytest.fixture
def slow(engine):
    engine.chars_per_second = 10
    return engine


def chunk_texts(book, **options):
    return [c.text for chapter in zbook.plan(book, **options).chapters for c in chapter.chunks]


@pytest.mark.parametrize("language", LANGUAGES.split())
def test_every_language_has_a_pace_and_a_passage_long_enough_to_measure(language):
    assert language in pace._read("pace.toml")["languages"]
    rate = pace.chars_per_second(f"{language.upper()}_XX")
    assert 14 < len(pace.measuring_passage(language)) / rate < 25


def test_later_books_use_the_learned_pace_and_a_job_keeps_its_own(slow, write_book):
    first = write_book("first", " ".join([PROSE] * 4))
    before = chunk_texts(first)
    zbook.render(first)
    assert zbook.tune(VOICE) == zbook.Pace(10, "learned", pytest.approx(len(before[1]) / 10))

    second = write_book("second", " ".join([PROSE.replace("boat", "ship")] * 4))
    assert len(chunk_texts(second)) > len(before)
    first.write_text(first.read_text() + "Chapter 2\n\nThe end came soon.\n")
    assert chunk_texts(first)[: len(before)] == before
    assert zbook.render(first)[0].rendered == 2
    assert len(chunk_texts(second, voice="piper:en_US-john-medium")) == len(before)


def test_unchecked_and_failed_takes_teach_nothing(slow, write_book):
    zbook.render(write_book("unchecked", PROSE), check=False)
    slow.faults["boat"] = [12.0] * 10
    assert zbook.render(write_book("failing", f"Sadly, no. {PROSE}"))[0].flagged
    assert zbook.plan(write_book("next", "x" * 150)).chapters[0].chunks[-1].seconds == 10


def test_tune_measures_sets_and_resets(slow):
    assert zbook.tune(VOICE, language="de-AT").chars_per_second == 10
    assert zbook.tune(VOICE, language="de").source == "learned" and len(slow.requests) == 1
    assert zbook.tune(VOICE, language="de", chars_per_second=12.5) == zbook.Pace(12.5, "set")
    assert zbook.tune(VOICE, language="de", measure=True).chars_per_second == 10
    assert zbook.tune(VOICE, language="de", reset=True) == zbook.Pace(15, "default")
    with pytest.raises(zbook.ZbookError, match="no passage"):
        zbook.tune(VOICE, language="cy")


def test_a_failed_measurement_keeps_the_pace(slow):
    zbook.tune(VOICE, chars_per_second=13)
    slow.faults["boat"] = ["silent"] * 6
    with pytest.raises(zbook.ZbookError, match="unchanged"):
        zbook.tune(VOICE, measure=True)
    assert zbook.tune(VOICE).chars_per_second == 13
