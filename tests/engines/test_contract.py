"""What interface.py promises, of every engine. One without a `NAME_setup` fixture fails."""

import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from tones import RATE, babble

from zbook.audio import sound_file
from zbook.engines import open_engine
from zbook.engines.interface import Progress, Request, Saved, Take
from zbook.engines.table import SPECS
from zbook.voices.profile import Profile


@pytest.mark.parametrize("name", SPECS)
def test_the_engine_keeps_the_contract(name, request):
    options, voice = request.getfixturevalue(f"{name.replace('-', '_')}_setup")
    engine = open_engine(name, options)
    assert engine.description
    assert engine.capacity >= 1
    assert isinstance(engine.can_skip_words, bool)
    assert engine.can_speak("Go on.", 1)
    assert SPECS[name].rate in (None, engine.sample_rate(voice))
    identity = engine.identity(voice)
    assert list(engine.speak(lambda: None)) == []

    stop_midway(engine, voice)
    for take in speak_with_a_refill(engine, voice):
        check_take(take, engine.sample_rate(voice))

    assert identity == engine.identity(voice) == open_engine(name, options).identity(voice)
    other = another_voice(name, voice, request)
    assert identity != engine.identity(other) == open_engine(name, options).identity(other)
    assert engine.identity(voice) == identity


@pytest.mark.parametrize("name", SPECS)
def test_a_listed_voice_is_known_by_its_name_and_speaks_its_language(name):
    spec = SPECS[name]
    assert len(set(spec.voice_names)) == len(spec.voices)
    for listed in spec.voices:
        languages = spec.languages(spec.voice(name, listed.name))
        assert listed.language == (languages[0] if len(languages) == 1 else None)


def another_voice(name, voice, request):
    if name.startswith("zonos2"):
        profile = Profile.from_bytes(voice.profile)
        return replace(voice, profile=reversed_profile(profile).to_bytes())
    if name == "server":
        return replace(voice, name="bo")
    if name == "voxcpm2":
        clip = request.getfixturevalue("tmp_path") / "other.wav"
        clip.write_bytes(sound_file(babble(2, seed=9), RATE, "WAV", "PCM_16"))
        return SPECS[name].voice(name, str(clip))
    # Other tests download this Piper voice too.
    other = "en_US-john-medium" if name == "piper" else SPECS[name].voice_names[-1]
    return SPECS[name].voice(name, other)


def reversed_profile(profile):
    arrays = {key: value for key, value in vars(profile).items() if isinstance(value, np.ndarray)}
    return replace(profile, **{key: np.flip(value).copy() for key, value in arrays.items()})


def stop_midway(engine, voice):
    """The caller stops with work waiting. The engine asks for no more, and can speak again."""
    asked = []

    def endless():
        asked.append(Request(f"stopped-{len(asked)}", "No.", voice, len(asked), 0.5))
        return asked[-1]

    before = set(threading.enumerate())
    with closing(engine.speak(endless)) as events:
        assert isinstance(next(events), Progress | Saved | Take)
        count = len(asked)
    assert 0 < count == len(asked)
    for thread in set(threading.enumerate()) - before:
        if not thread.daemon:
            thread.join(10)
            assert not thread.is_alive(), "it would keep the program from ending"


def speak_with_a_refill(engine, voice):
    """As the worker does with a retake: the last request exists only once a take has come."""
    *first, late = [
        Request(f"key-{seed}", text, voice, seed, 1)
        for seed, text in enumerate(["Yes. Go.\n\nNow.", "No.", "So."])
    ]
    waiting, under_way, takes = list(first), {}, []

    def next_request():
        if not waiting:
            return None
        given = waiting.pop(0)
        under_way[given.key] = given
        return given

    for event in engine.speak(next_request):
        if isinstance(event, Take):
            assert under_way.pop(event.request.key) == event.request
            takes.append(event)
            if len(takes) == len(first):
                waiting.append(late)
        elif isinstance(event, Progress):
            assert event.seconds.keys() <= under_way.keys()
            assert all(seconds >= 0 for seconds in event.seconds.values())
        else:
            assert event.work.keys() <= under_way.keys()
    assert sorted(take.request.key for take in takes) == [r.key for r in [*first, late]]
    assert any(take.audio.samples.any() for take in takes)
    return takes


def check_take(take, rate):
    samples = take.audio.samples
    assert (take.audio.rate, samples.dtype, samples.ndim) == (rate, np.float32, 1)
    assert np.isfinite(samples).all()
    offsets, times = [m.offset for m in take.marks], [m.seconds for m in take.marks]
    assert offsets == sorted(set(offsets))
    assert times == sorted(times)
    assert all(0 <= offset < len(take.request.text) for offset in offsets)
    assert all(0 <= time <= take.audio.seconds for time in times)
