import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zbook.audio import Audio, resample
from zbook.pipeline.check import signal
from zbook.pipeline.check.levels import cut_at_pauses, levels
from zbook.pipeline.check.signal import check_signal


def check(take, *parts, ended=True, estimate=1.0):
    audio = Audio(np.concatenate(parts, dtype=np.float32), take.audio.rate)
    return check_signal(audio, ended=ended, expected_seconds=take.request.seconds * estimate)


def hiss(take, seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * take.audio.rate))


@pytest.mark.parametrize("gain", [0.01, 1, 8])
@pytest.mark.parametrize("estimate", [0.7, 1.3])
def test_speech_passes_at_any_level_and_with_a_rough_estimate(take, gain, estimate):
    assert check(take, np.clip(take.audio.samples * gain, -1, 1), estimate=estimate).fault is None


def test_speech_passes_in_a_noisy_room_and_at_another_rate(take):
    speech = take.audio.samples
    assert check(take, speech + hiss(take, take.audio.seconds, speech.std() / 8)).fault is None
    audio = resample(take.audio, 44100)
    assert check_signal(audio, ended=True, expected_seconds=audio.seconds).fault is None


def test_silent_edges_pass_because_they_are_trimmed(take):
    edge = hiss(take, 12, 1e-5)
    assert check(take, edge, take.audio.samples, edge).fault is None


@pytest.mark.parametrize("expected", [0.15, 2.5])
def test_a_heading_may_last_far_from_its_estimate(take, expected):
    word = Audio(take.audio.samples[: take.audio.rate], take.audio.rate)
    assert check_signal(word, ended=True, expected_seconds=expected).fault is None


@pytest.mark.parametrize("samples", [[], [0.5], [0] * 50000, [1e-4, -1e-4] * 50000])
def test_silence_loses_everything(take, samples):
    verdict = check(take, np.array(samples))
    assert (verdict.fault, verdict.damage) == (signal.SILENT, 1)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_sample_that_is_no_number_fails(take, value):
    assert check(take, take.audio.samples, [value]).fault == signal.NOT_FINITE


def test_a_take_without_an_end_fails(take):
    assert check(take, take.audio.samples, ended=False).fault == signal.CUT_OFF


def test_length_far_from_the_text_fails_and_the_further_ranks_worse(take):
    short, shorter = (check(take, take.audio.samples, estimate=times) for times in (3, 6))
    assert short.fault == shorter.fault == signal.TOO_SHORT
    assert 0 < short.damage < shorter.damage < 1
    assert check(take, take.audio.samples, estimate=0.2).fault == signal.TOO_LONG


def test_what_interrupts_the_speech_is_named(take):
    speech, rate = take.audio.samples, take.audio.rate
    before, after = np.split(speech, [round(take.marks[1].seconds * rate)])
    tone = 0.2 * np.sin(np.arange(3 * rate) * 2 * np.pi * 180 / rate)
    stutter = np.tile(speech[rate // 2 : rate // 2 + 9001], 10)
    for middle, fault in [
        (hiss(take, 1.5, 1e-4), None),
        (hiss(take, 4, 1e-4), signal.DEAD_AIR),
        (hiss(take, 3, 0.1), signal.NOISE),
        (tone, signal.NOISE),
        (stutter + hiss(take, len(stutter) / rate, 1e-3), signal.LOOP),
    ]:
        assert check(take, before, middle, after).fault == fault


def test_a_heading_of_noise_fails(take):
    assert check(take, np.pad(hiss(take, 0.8, 0.1), 5000), estimate=0.1).fault == signal.NOISE


def test_cuts_fall_between_sentences(take):
    (_, cut), *_ = cut_at_pauses(levels(take.audio), 0, take.audio.seconds, 4)
    assert -0.5 < cut - take.marks[1].seconds < 0.1


@settings(max_examples=50)
@given(st.integers(0, 9000), st.floats(1.5, 28))
def test_pieces_cover_the_take_and_fit(frames, longest):
    decibels = np.random.default_rng(frames).uniform(-70, 0, frames)
    starts, ends = np.transpose(cut_at_pauses(decibels, 0, frames / 100, longest))
    assert [*starts, frames / 100] == [0, *ends]
    assert (ends - starts <= longest).all()
