import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

import av
import mlx_audio_models as models
import numpy as np
import pytest
from mlx_audio_models import kitten_setup, maya2_setup, voxcpm2_setup  # noqa: F401

import zbook
from zbook import hub
from zbook.engines import open_engine
from zbook.engines.interface import Progress, Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS
from zbook.errors import ZbookError
from zbook.voices.voice import Voice

NAMES = ("kitten", "voxcpm2", "maya2")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*arguments):
        pytest.fail("used the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def opened(request):
    def open_tiny(name):
        options, voice = request.getfixturevalue(f"{name}_setup")
        return open_engine(name, options), voice

    return open_tiny


def events(engine, voice, text, seed=1, seconds=1.0):
    return engine.speak(iter([Request("a", text, voice, seed, seconds), None]).__next__)


def speak(*arguments, **options):
    (take,) = [event for event in events(*arguments, **options) if isinstance(event, Take)]
    return take


def watch(monkeypatch, engine, method):
    """The arguments of each call to a method of the library's model."""
    from zbook.engines.mlx_audio.engine import on_model_thread

    on_model_thread(engine._adapter.load).result()
    kind = type(engine._adapter.model)
    real, calls = getattr(kind, method), []

    def watched(self, *arguments, **options):
        calls.append((arguments, options))
        return real(self, *arguments, **options)

    monkeypatch.setattr(kind, method, watched)
    return calls


def endless(name, folder):
    return open_engine(name, getattr(models, f"make_{name}")(folder, stops=False))


@pytest.mark.parametrize("name", NAMES)
def test_renders_a_chaptered_file(name, request, tmp_path):
    options, voice = request.getfixturevalue(f"{name}_setup")
    who = models.write_clip(tmp_path / "a:b.ogg") if name == "voxcpm2" else voice.name.lower()
    book, output = tmp_path / "book.md", tmp_path / "book.m4b"
    book.write_text("# One\n\nIt rained.\n\n# Two\n\nIt stopped.\n")
    zbook.render(
        book, voice=f"{name}:{who}", output=output, options=options, language="en", check=False
    )
    with av.open(output) as file:
        chapters = file.chapters()
        assert [chapter["metadata"]["title"] for chapter in chapters] == ["One", "Two"]
        assert all((c["end"] - c["start"]) * c["time_base"] > 1 for c in chapters)
        assert max(abs(frame.to_ndarray()).max() for frame in file.decode(audio=0)) > 0.01


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_repeats_and_paragraphs_are_marked(name, opened):
    engine, voice = opened(name)
    take, same, other = (speak(engine, voice, "Hi.\n\n* * *\n\nGo.", seed) for seed in (1, 1, -2))
    assert take.ended and take.audio.rate == engine._adapter.model.sample_rate
    assert np.array_equal(take.audio.samples, same.audio.samples)
    assert not np.array_equal(take.audio.samples, other.audio.samples)
    assert [mark.offset for mark in take.marks] == [0, 12]
    assert 0 == take.marks[0].seconds < take.marks[1].seconds < take.audio.seconds
    assert engine.can_skip_words == (name != "kitten")
    for nothing in ("", " \n\n ", "* * *", "(…)"):
        assert speak(engine, voice, nothing).audio.seconds == 0


@pytest.mark.parametrize("name", NAMES[1:])
def test_speech_that_reaches_the_cap_has_not_ended(name, opened, tmp_path):
    _, voice = opened(name)
    take = speak(endless(name, tmp_path), voice, "Hi.", seconds=0.1)
    assert not take.ended
    assert take.audio.seconds == pytest.approx(5.5, abs=0.2)


@pytest.mark.parametrize("name", NAMES[1:])
def test_long_speech_reports_progress_and_stops_when_abandoned(name, opened, tmp_path, monkeypatch):
    _, voice = opened(name)
    from zbook.engines.mlx_audio import engine as mlx_audio_engine

    monkeypatch.setattr(mlx_audio_engine, "_PROGRESS_SECONDS", 0.01)
    speaking = events(endless(name, tmp_path), voice, "Hi.", seconds=1000)
    assert isinstance(next(event for event in speaking if event.seconds["a"] > 0), Progress)
    speaking.close()
    assert mlx_audio_engine.on_model_thread(lambda: "free").result(timeout=20) == "free"


@pytest.mark.parametrize(
    "text",
    [
        "Mr. Li paid 3.5 pounds, " * 4 + "and left. " + "Was it enough?",
        "In 1987 " + "77777 " * 3 + "came",
        "x9" * 25,
    ],
)
def test_kitten_speaks_all_of_a_text_within_its_context(text, opened, monkeypatch):
    engine, voice = opened("kitten")
    calls = watch(monkeypatch, engine, "__call__")
    pieces = list(engine._adapter.pieces(Request("a", text, voice, 0, 1)))
    assert len(pieces) > 1 and "".join(piece for _, piece in pieces) == text
    assert all(text.startswith(piece, offset) for offset, piece in pieces)
    assert not any(piece.endswith(("3.", "Mr. ")) for _, piece in pieces)
    assert speak(engine, voice, text).ended
    assert len(calls) == len(pieces)
    assert max(arguments[0].size for arguments, _ in calls) <= models.KITTEN_CONTEXT


def test_kitten_keeps_punctuation_and_a_last_word_after_a_pause(opened, monkeypatch):
    import mlx.core as mx

    engine, voice = opened("kitten")
    speak(engine, voice, "Hi.")
    model, heard = engine._adapter.model, []
    word_pause_word = np.repeat([0.5, 0.0, 0.5], 4800)

    def sound(self, tokens, *others):
        heard.extend(tokens[0].tolist())
        return mx.array(word_pause_word)

    monkeypatch.setattr(type(model), "__call__", sound)
    take = speak(engine, voice, "Well, no?")
    assert set(model._text_cleaner(",?")) <= set(heard)
    assert np.count_nonzero(take.audio.samples == 0.5) > 9000


def test_kitten_does_not_stop_inside_a_title_or_a_number(opened, monkeypatch):
    engine, voice = opened("kitten")
    calls = watch(monkeypatch, engine, "__call__")
    take = speak(engine, voice, "Mr. Li paid 3.5, not 1,000. “Why?”")
    speak(engine, voice, "Mister Li paid three point five, not one thousand. “Why?")
    tokens = [arguments[0].tolist() for arguments, _ in calls]
    assert tokens[:2] == tokens[2:]
    assert [mark.offset for mark in take.marks] == [0, 28]


@pytest.mark.parametrize("text", ["So A. Lincoln left.", "So vitamin A is good."])
def test_kitten_names_the_letter_a(opened, monkeypatch, text):
    engine, voice = opened("kitten")
    calls = watch(monkeypatch, engine, "__call__")
    speak(engine, voice, text)
    model = engine._adapter.model
    assert set(model._text_cleaner("eɪ")) <= set(calls[0][0][0].tolist()[0])


def test_kitten_and_piper_each_keep_their_own_espeak(opened):
    from piper_tts.phonemize_espeak import EspeakPhonemizer

    engine, voice = opened("kitten")
    piper = EspeakPhonemizer()
    german = piper.phonemize("de", "Die Katze war hier.")
    before = speak(engine, voice, "Die here.")
    assert piper.phonemize("de", "Die Katze war hier.") == german
    assert np.array_equal(speak(engine, voice, "Die here.").audio.samples, before.audio.samples)
    assert engine._adapter.model._phonemizer.phonemize(["die"], strip=True) == ["dˈaɪ"]


@pytest.mark.parametrize("name", NAMES[1:])
def test_words_in_brackets_are_not_taken_for_orders(name, opened, monkeypatch):
    engine, voice = opened(name)
    calls = watch(monkeypatch, engine, "generate")
    speak(engine, replace(voice, language="mr-IN"), "(Softly) he [sic] left (again).\n\n（小声）好")
    assert [arguments[0] for arguments, _ in calls] == [
        "Softly, he, sic, left, again.",
        "小声, 好",
    ]
    assert calls[0][1].get("lang_code") == {"maya2": "mr", "voxcpm2": None}[name]


def test_identity_follows_voice_language_and_weights(opened, maya2_setup, tmp_path):  # noqa: F811
    maya2, ahana = opened("maya2")
    moved = shutil.copytree(maya2_setup[0].model_dir, tmp_path / "moved")
    assert open_engine("maya2", EngineOptions(model_dir=str(moved))).identity(
        replace(ahana, language="en-GB")
    ) == maya2.identity(ahana)
    (kitten, bella), (voxcpm2, clip) = opened("kitten"), opened("voxcpm2")
    other_clip = SPECS["voxcpm2"].voice("voxcpm2", models.write_clip(tmp_path / "clip.wav", 330))
    identities = [
        *(maya2.identity(replace(ahana, **c)) for c in ({}, {"name": "Nakul"}, {"language": "hi"})),
        endless("maya2", moved).identity(ahana),
        *(kitten.identity(voice) for voice in (bella, replace(bella, name="Leo"))),
        *(voxcpm2.identity(voice) for voice in (clip, other_clip)),
    ]
    assert len(set(identities)) == len(identities)


def test_unknown_voices_are_answered_with_the_real_ones(opened):
    from mlx_audio.tts.models.maya2 import config, maya2

    assert SPECS["maya2"].voice_names == maya2.VOICES
    assert SPECS["maya2"].languages(Voice("maya2", "Ahana")) == config.LANGUAGES
    for name, known in (("kitten", "Bella, Jasper"), ("maya2", "Ahana, Vaidehi")):
        with pytest.raises(ZbookError, match=f"no voice 'Bob'.*{known}"):
            SPECS[name].voice(name, "Bob")
    with pytest.raises(ZbookError, match=r"no voice 'Hugo'.*Bella, Leo"):
        opened("kitten")[0].identity(Voice("kitten", "Hugo"))


def test_a_clip_is_stored_up_to_a_limit_and_a_bad_one_is_refused(tmp_path):
    def stored(name, **clip):
        return SPECS["voxcpm2"].voice("voxcpm2", models.write_clip(tmp_path / name, **clip)).profile

    assert stored("long.wav", seconds=40) == stored("enough.wav", seconds=30)
    for clip in ({"seconds": 0.2}, {"pitch": 0}):
        with pytest.raises(ZbookError, match="too short or silent"):
            stored("bad.wav", **clip)
    with pytest.raises(ZbookError, match="no clip 'alice'"):
        SPECS["voxcpm2"].voice("voxcpm2", "alice")


def test_a_wrong_or_damaged_folder_is_named(kitten_setup, tmp_path):  # noqa: F811
    options, voice = kitten_setup
    with pytest.raises(ZbookError, match=r"Cannot load Maya2.*is for kitten_tts"):
        open_engine("maya2", options)
    with pytest.raises(ZbookError, match=r"Cannot load KittenTTS.*No such file"):
        open_engine("kitten", EngineOptions(model_dir=str(tmp_path / "absent")))
    folder = shutil.copytree(options.model_dir, tmp_path / "cut")
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ZbookError, match="Cannot load KittenTTS"):
        speak(open_engine("kitten", EngineOptions(model_dir=str(folder))), voice, "Hi.")


def test_quant_chooses_the_repository(voxcpm2_setup, monkeypatch):  # noqa: F811
    asked, folder = [], Path(voxcpm2_setup[0].model_dir)
    monkeypatch.setattr(hub, "download", lambda repo, patterns: asked.append(repo) or folder)
    for quant in (None, "int4", "bf16"):
        open_engine("voxcpm2", EngineOptions(quant=quant))
    assert [repo.split("-")[-1] for repo in asked] == ["8bit", "4bit", "bf16"]


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    for module in [name for name in sys.modules if name.startswith("zbook.engines.mlx_audio")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    with pytest.raises(ZbookError, match=r"-m pip install .*mlx-audio=="):
        open_engine("kitten", EngineOptions())
