import re
import shutil
import subprocess
import sys
from dataclasses import replace

import av
import numpy as np
import pytest
import soundfile

from zbook.audio import Audio, resample, to_frame
from zbook.engines.interface import Request
from zbook.engines.piper.engine import PiperEngine
from zbook.pipeline.master import master
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import stitch, timeline
from zbook.voices.builtin import builtin_voice

RATE = 22050
GAPS = Gaps()
TEXT = "She sells sea shells, said the Cheshire Cat. The old man walked down to the river."


@pytest.fixture(scope="module")
def speech():
    waiting = iter([Request("", TEXT, builtin_voice("en"), 1, 5)])
    *_, take = PiperEngine().speak(lambda: next(waiting, None))
    return take.audio.samples


@pytest.fixture
def uneven(speech, passage):
    """Levels 12 dB apart, at two rates."""
    return [passage(speech), passage(resample(Audio(speech / 4, RATE), 44100).samples, 44100)]


def mastered(passages, gaps=GAPS, rate=RATE, **settings):
    return np.concatenate(list(master(passages, gaps, Mastering(**settings), rate)))


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def take_levels(passages):
    samples = mastered(passages)
    spans = [(round(at.start * RATE), round(at.end * RATE)) for at in timeline(passages, GAPS)]
    return np.array([decibels(samples[start:end]) for start, end in spans])


def ebur128(path):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    command = ["ffmpeg", "-i", path, "-af", "ebur128=peak=true", "-f", "null", "-"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return [float(re.findall(rf"{name}:\s+(\S+)", report)[-1]) for name in ("I", "Peak")]


def whispered(samples):
    """The same formants, driven by noise."""
    size, random = 512, np.random.default_rng(0)
    bright, window, result = np.diff(samples), np.hanning(size), np.zeros(len(samples))
    for start in range(0, len(bright) - size, size // 4):
        spectrum = np.abs(np.fft.rfft(bright[start : start + size] * window))
        formants = np.convolve(spectrum, np.hanning(17), "same")
        noise = np.fft.rfft(random.normal(size=size))
        result[start : start + size] += window * np.fft.irfft(formants * noise)
    return result / np.abs(result).max() / 2


@pytest.mark.parametrize("loudness", [-30, -18, -16])
@pytest.mark.parametrize("speed", [1, 1.5])
def test_a_chapter_lands_on_the_target(uneven, tmp_path, loudness, speed):
    soundfile.write(tmp_path / "out.wav", mastered(uneven, loudness=loudness, speed=speed), RATE)
    measured, peak = ebur128(tmp_path / "out.wav")
    assert measured == pytest.approx(loudness, abs=0.5)
    assert peak < -4.2


@pytest.mark.parametrize(
    ("codec", "name", "rate", "bit_rate"),
    [
        ("aac", "out.m4a", RATE, 64_000),
        ("libmp3lame", "out.mp3", RATE, 64_000),
        ("libopus", "out.opus", 24_000, 32_000),
    ],
)
def test_true_peak_survives_lossy_encoding(uneven, tmp_path, codec, name, rate, bit_rate):
    with av.open(tmp_path / name, "w") as file:
        stream = file.add_stream(codec, rate=rate, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        file.mux(stream.encode(to_frame(mastered(uneven, rate=rate, loudness=-16), rate)))
        file.mux(stream.encode(None))
    assert ebur128(tmp_path / name)[1] < -3


def test_takes_are_evened_and_so_is_a_short_heading(uneven, speech, passage):
    first, second, heading = take_levels([*uneven, passage(speech[: RATE * 2 // 3] / 3)])
    assert second == pytest.approx(first, abs=0.3)
    assert heading == pytest.approx(first, abs=3)


def test_a_whisper_stays_softer_however_loud_it_was_stored(speech, passage):
    whisper = whispered(speech)
    voiced, *whispers = take_levels([passage(speech), passage(whisper), passage(whisper / 4)])
    assert all(5 < voiced - level < 14 for level in whispers)


def test_dynamics_inside_a_take_stay(speech, passage):
    take = [passage(np.concatenate([speech, speech / 4]))]
    [placed], samples = timeline(take, GAPS), mastered(take, loudness=-26)
    loud, soft = (round(placed.at(1) * RATE) + start for start in (0, len(speech)))
    difference = decibels(samples[loud : loud + RATE]) - decibels(samples[soft : soft + RATE])
    assert difference == pytest.approx(12, abs=0.2)


def test_noise_is_not_raised_to_speech(speech, passage):
    hiss = passage(np.random.default_rng(0).normal(0, 0.0005, RATE * 3))
    assert take_levels([passage(speech), hiss])[1] < -55
    assert take_levels([hiss])[0] < -55


@pytest.mark.parametrize("length", [0, 1, 5, 300])
@pytest.mark.parametrize("settings", [{}, {"speed": 2}, {"speed": 0.5, "by_rms": True}])
def test_silent_and_tiny_takes_do_no_harm(passage, tone, tmp_path, length, settings):
    soundfile.write(tmp_path / "tiny.wav", tone(1)[:length], RATE)
    silent = passage(np.zeros(RATE))
    for passages in [], [silent], [silent, replace(silent, take=tmp_path / "tiny.wav")]:
        assert np.abs(mastered(passages, **settings)).max() < 10 ** (-3 / 20)


def test_limiting_moves_nothing_in_time_and_is_repeatable(uneven):
    plain, limited = (
        np.concatenate(list(stitch(uneven, GAPS, RATE))),
        mastered(uneven, loudness=-16),
    )
    assert np.array_equal(np.sign(plain), np.sign(limited))
    assert np.array_equal(limited, mastered(uneven, loudness=-16))


@pytest.mark.parametrize("speed", [0.5, 1.13, 2])
def test_speed_keeps_the_pitch_and_does_not_drift(passage, tone, sounds, speed):
    passages = [passage(np.pad(tone(0.4137), 2000))] * 20
    samples = mastered(passages, speed=speed)
    starts = [placed.start / speed for placed in timeline(passages, GAPS)]
    assert [start for start, _ in sounds(samples, RATE)] == pytest.approx(starts, abs=0.05)
    assert len(samples) == pytest.approx(sum(map(len, stitch(passages, GAPS, RATE))) / speed, abs=2)
    spectrum = np.abs(np.fft.rfft(samples[: 4 * RATE]))
    assert spectrum.argmax() / 4 == pytest.approx(440, abs=3)


def test_headroom_lowers_the_peaks_and_keeps_the_level(uneven):
    usual, lower = mastered(uneven), mastered(uneven, headroom_db=1.5)
    assert np.abs(lower).max() <= 10 ** (-5.9 / 20) < np.abs(usual).max()
    assert decibels(lower) == pytest.approx(decibels(usual), abs=0.3)


def test_by_rms_counts_the_pauses_and_fills_them_with_room_tone(uneven):
    samples = mastered(uneven, Gaps(head_ms=1000), loudness=-20, by_rms=True)
    assert decibels(samples) == pytest.approx(-20, abs=0.1)
    assert [decibels(samples[:RATE]), decibels(samples[-RATE:])] == pytest.approx([-75] * 2, abs=1)


def test_importing_loads_no_heavy_library():
    code = "import sys, zbook.pipeline.master; assert not {'numpy', 'av'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
