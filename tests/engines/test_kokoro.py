import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zbook.audio import resample
from zbook.engines import open_engine
from zbook.engines.interface import Request, Take
from zbook.engines.kokoro.engine import _speaker
from zbook.engines.kokoro.phonemes import respell
from zbook.engines.kokoro.spec import STYLE_BYTES, accent
from zbook.engines.options import EngineOptions
from zbook.engines.phonemes import phonemize
from zbook.engines.table import SPECS
from zbook.errors import ZbookError
from zbook.pipeline.check.convert import whisper_folder
from zbook.voices.pace import measuring_passage

SPEC = SPECS["kokoro"]


def named(name):
    return SPEC.voice("kokoro", str(name))


HEART = named("af_heart")


@pytest.fixture(scope="module")
def engine(kokoro_dir):
    return open_engine("kokoro", EngineOptions(model_dir=str(kokoro_dir)))


@pytest.fixture(scope="module")
def vocabulary(kokoro_dir):
    return json.loads((kokoro_dir / "tokenizer.json").read_bytes())["model"]["vocab"]


def speak(engine, *texts_and_seeds):
    waiting = (Request(str(n), t, HEART, seed, 1) for n, (t, seed) in enumerate(texts_and_seeds))
    return [event for event in engine.speak(lambda: next(waiting, None)) if isinstance(event, Take)]


def test_whisper_hears_the_words_and_marks_fall_in_the_pause(engine):
    from faster_whisper import WhisperModel

    [take] = speak(engine, ("The old man sat down. Why not?", 1))
    assert [mark.offset for mark in take.marks] == [0, 22]
    at = round(take.marks[1].seconds * take.audio.rate)
    assert np.abs(take.audio.samples[at - 2000 : at + 1000]).max() < 0.01
    whisper = WhisperModel(str(whisper_folder("tiny")), "cpu", cpu_threads=1)
    segments, _ = whisper.transcribe(resample(take.audio, 16000).samples, "en", beam_size=1)
    heard = "".join(segment.text for segment in segments).lower()
    assert "old man sat down" in heard
    assert "why not" in heard


def test_the_seed_decides_the_take(engine):
    first, other, again = speak(engine, *[("Yes, I see it now.", seed) for seed in (3, 4, 3)])
    assert np.array_equal(first.audio.samples, again.audio.samples)
    assert not np.array_equal(first.audio.samples, other.audio.samples)


def test_an_endless_sentence_reaches_the_model_whole(kokoro_dir, vocabulary):
    given_ids = []

    def run(outputs, inputs, options):
        given_ids.append(inputs["input_ids"][0].tolist())
        return [np.ones((1, 600), np.float32)]

    engine = open_engine("kokoro", EngineOptions(model_dir=str(kokoro_dir)))
    engine._session = SimpleNamespace(run=run)
    speak(engine, ("fish and " * 300 + "chips.", 1))
    assert max(map(len, given_ids)) <= 512
    assert sum(ids.count(vocabulary["ʃ"]) for ids in given_ids) == 300
    assert given_ids[-1].count(vocabulary["ʧ"]) == 1


@pytest.mark.parametrize(
    ("voice", "text", "spelt"),
    [
        ("af_heart", "Joy, child, now go away!", "ʤˈY, ʧˈIld, nˈW ɡˌO əwˈA!"),
        ("af_heart", "A little bird button", "ɐ lˈɪTᵊl bˈɜɹd bˈʌtn."),
        ("af_heart", "Loch water", "lˈɑk wˈɔTəɹ."),
        ("bf_emma", "Fair road here?", "fˈɛː ɹˈQd hˈɪə?"),
        ("if_sara", "Ciao", "ʧˈao."),
    ],
)
def test_phonemes_are_spelt_as_kokoro_learnt_them(vocabulary, voice, text, spelt):
    spoken_as = accent(named(voice))
    assert "".join(respell(phonemize(text, _speaker(spoken_as)), spoken_as, vocabulary)) == spelt


@pytest.mark.parametrize("name", {name[0]: name for name in SPEC.voice_names}.values())
def test_every_sound_of_each_language_has_a_letter(vocabulary, name, caplog):
    [language], spoken_as = SPEC.languages(named(name)), accent(named(name))
    phonemes = phonemize(measuring_passage(language), _speaker(spoken_as))
    assert len(respell(phonemes, spoken_as, vocabulary)) > 0.8 * len(phonemes) > 50
    assert not caplog.records


@given(st.lists(st.text("aeəɪnlʃtɬʘǂɮ", min_size=1), min_size=1))
def test_no_word_is_lost_to_an_unknown_sound(vocabulary, words):
    letters = respell(list(" ".join(words)), "en-us", vocabulary)
    assert set(letters) <= vocabulary.keys()
    assert len("".join(letters)[:-1].split()) == len(words)


def test_the_listed_voices_are_the_published_ones(kokoro_voices):
    published = {path.stem for path in kokoro_voices.iterdir()}
    assert set(SPEC.voice_names) == {name for name in published if name[0] not in "jz"}


def test_a_voice_file_is_kept_and_speaks_the_language_of_the_book(engine, kokoro_voices, tmp_path):
    voice = named(shutil.copy(kokoro_voices / "af_heart.bin", tmp_path / "mine.bin"))
    (tmp_path / "mine.bin").unlink()
    assert engine.identity(voice) == engine.identity(HEART)
    assert "fr" in SPEC.languages(voice)
    assert engine.identity(replace(voice, language="fr-CA")) != engine.identity(voice)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("jf_alpha", "Japanese"),
        ("voices/zm_yunxi.bin", "Chinese"),
        ("heart", "such as af_heart"),
        ("", "such as af_heart"),
        ("nowhere.bin", "Cannot read"),
    ],
)
def test_a_voice_that_cannot_be_used_is_refused(name, cause):
    with pytest.raises(ZbookError, match=cause):
        named(name)


@pytest.mark.parametrize(("size", "cause"), [(9, "not a Kokoro voice"), (STYLE_BYTES, "damaged")])
def test_another_kind_of_file_is_refused(engine, tmp_path, size, cause):
    (tmp_path / "a.bin").write_bytes(b"x" * size)
    with pytest.raises(ZbookError, match=cause):
        engine.identity(named(tmp_path / "a.bin"))


def test_a_model_folder_without_the_model_is_refused(tmp_path):
    with pytest.raises(ZbookError, match=r"has no onnx/model\.onnx"):
        open_engine("kokoro", EngineOptions(model_dir=str(tmp_path)))
