import numpy as np
import pytest

from zbook.audio import resample
from zbook.engines import open_engine
from zbook.engines.interface import Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.phonemes import breaths
from zbook.engines.piper import model as piper_model
from zbook.engines.piper.engine import fetch_voice
from zbook.engines.piper.model import PiperModel
from zbook.errors import ZbookError
from zbook.pipeline.check.convert import whisper_folder
from zbook.voices.builtin import builtin_voice
from zbook.voices.voice import Voice

VOICE = builtin_voice("en")


@pytest.fixture(scope="module")
def engine():
    return open_engine("piper", EngineOptions())


def speak(engine, *texts_and_seeds):
    requests = [Request(str(n), t, VOICE, seed, 1) for n, (t, seed) in enumerate(texts_and_seeds)]
    waiting = iter(requests)
    events = engine.speak(lambda: next(waiting, None))
    takes = {event.request.key: event for event in events if isinstance(event, Take)}
    return [takes[request.key] for request in requests]


def test_marks_fall_in_the_pause_before_each_sentence(engine):
    text = 'Mr. Lee sat. "Why?" she said.\n\n…\n\n"Go!" Then\n\nno more'
    [take] = speak(engine, (text, 1))
    starts = [text.index(words) for words in ["Mr.", '"Why', '"Go', "Then", "no more"]]
    assert [mark.offset for mark in take.marks] == starts
    at = [round(mark.seconds * take.audio.rate) for mark in take.marks[1:]]
    for sentence in np.split(take.audio.samples, at):
        assert np.abs(sentence).max() > 0.05
        assert not sentence[-2000:].any()


def test_whisper_hears_the_words(engine):
    from faster_whisper import WhisperModel

    [take] = speak(engine, ("The old man walked down to the river.", 1))
    whisper = WhisperModel(str(whisper_folder("tiny")), "cpu", cpu_threads=1)
    segments, _ = whisper.transcribe(resample(take.audio, 16000).samples, "en", beam_size=1)
    assert "old man walked down to the river" in next(iter(segments)).text.lower()


def test_the_seed_decides_the_take(engine):
    first, _, other, again = speak(engine, ("Yes.", 1), ("No..", 1), ("Yes.", 2), ("Yes.", 1))
    assert np.array_equal(first.audio.samples, again.audio.samples)
    assert not np.array_equal(first.audio.samples, other.audio.samples)


def test_the_faster_graph_gives_the_same_sound(engine, monkeypatch):
    [fast] = speak(engine, ("A red fox ran by.", 1))
    monkeypatch.setattr(piper_model, "convolve_in_two_dimensions", lambda graph: None)
    [plain] = speak(open_engine("piper", EngineOptions()), ("A red fox ran by.", 1))
    np.testing.assert_allclose(fast.audio.samples, plain.audio.samples, atol=1e-3)


def test_brackets_and_control_characters_stay_text(engine):
    plain, marked = speak(engine, ("A red fox.", 1), ("A [[red]]\0fox.", 1))
    assert np.array_equal(plain.audio.samples, marked.audio.samples)


@pytest.mark.parametrize(
    ("written", "alike"), [("Mr. Lee.", "Mr Lee."), ("So…he ran—far.", "So, he ran, far.")]
)
def test_pauses_fall_where_a_reader_makes_them(engine, written, alike):
    first, second = speak(engine, (written, 1), (alike, 1))
    assert np.array_equal(first.audio.samples, second.audio.samples)


def test_nothing_to_say_gives_an_empty_take(engine):
    assert [take.audio.seconds for take in speak(engine, ("", 1), ("…", 1))] == [0, 0]


@pytest.mark.parametrize("unit", ["abc ", "abc def, ", "a"])
def test_an_endless_sentence_is_cut_and_loses_nothing(unit):
    parts = list(breaths(list(unit * 999)))
    assert "".join(map("".join, parts)) == unit * 999
    assert all(40 < len(part) <= 401 for part in parts)


@pytest.mark.parametrize("name", ["../ljspeech", "", "en_US-ljspeech"])
def test_a_bad_name_fails_at_once(engine, name):
    with pytest.raises(ZbookError, match="Names look like"):
        engine.identity(Voice("piper", name))


def test_builtin_voices_speak_their_language():
    assert builtin_voice("EN-gb") == VOICE
    assert builtin_voice("de_AT").name.startswith("de_")
    with pytest.raises(ZbookError, match="--voice"):
        builtin_voice("ja")


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("Stop!—a man.", "Stop! a man."),
        ("Why?--he said.", "Why? he said."),
        ("It was so:—a man.", "It was so: a man."),
        ("Wait!…and see.", "Wait! and see."),
        ("The sea.* It is wide.", "The sea. It is wide."),
    ],
)
def test_no_mark_is_spoken_by_its_name(written, plain):
    model = PiperModel(fetch_voice("en_US-ljspeech-medium"))
    model.load()
    first, second = (
        [sound for _, sentence in model.sentences(text) for sound in sentence if sound.isalpha()]
        for text in (written, plain)
    )
    assert first == second


@pytest.mark.parametrize(
    ("text", "is_letter"),
    [
        ("So vitamin A is good.", True),
        ("So Plan A works.", True),
        ("Go from A to B.", True),
        ("nine A-M SHARP", True),
        ("He read A Study.", False),
        ("It must ever be A secret, kept from all.", False),
    ],
)
def test_the_letter_a_is_told_from_the_article(text, is_letter):
    ((_, phonemes),) = PiperModel(fetch_voice("en_US-ljspeech-medium")).sentences(text)
    assert ("eɪ" in "".join(phonemes)) == is_letter
