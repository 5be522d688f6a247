import subprocess
import sys

import numpy as np
import pytest
import soundfile

from zbook.audio import Audio, read_audio, resample
from zbook.errors import ZbookError


@pytest.mark.parametrize("name", ["a.wav", "take 1: ü.flac", "a.ogg", "a.mp3"])
def test_reads_common_files_and_averages_channels(tmp_path, tone, name):
    left = tone(2, 48000, level=0.4)
    soundfile.write(tmp_path / name, np.stack([left, 0 * left], axis=1), 48000)
    audio = read_audio(tmp_path / name, 24000, max_seconds=1.5)
    assert (audio.rate, len(audio.samples), audio.samples.dtype) == (24000, 36000, np.float32)
    assert audio.samples.std() == pytest.approx(0.2 / 2**0.5, rel=0.06)


def test_reads_joined_mp3s_with_stray_bytes(tmp_path, tone):
    soundfile.write(tmp_path / "a.mp3", np.tile(tone(1, 44100)[:, None], 2), 44100)
    soundfile.write(tmp_path / "b.mp3", tone(1), 22050)
    parts = [(tmp_path / name).read_bytes() + b"stray" * 99 for name in ("a.mp3", "b.mp3")]
    (tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    assert read_audio(tmp_path / "joined.mp3", 24000).seconds == pytest.approx(2, abs=0.2)


def test_reads_a_file_whose_tags_are_not_utf8(tmp_path, tone):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 22050, 1) as file:
        file.title = "cafe"
        file.write(tone(1))
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes().replace(b"cafe", b"caf\xe9"))
    assert read_audio(tmp_path / "a.wav", 22050).seconds == 1


def test_reads_eight_channels(tmp_path, tone):
    soundfile.write(tmp_path / "a.wav", np.tile(tone(0.5)[:, None], 8), 22050)
    assert read_audio(tmp_path / "a.wav", 22050).samples == pytest.approx(tone(0.5), abs=1e-4)


@pytest.mark.parametrize("content", [None, b"", b"not audio " * 99, b"RIFF\0\0\0\0WAVE"])
def test_a_bad_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "clip.wav").write_bytes(content)
    with pytest.raises(ZbookError, match=r"clip\.wav"):
        read_audio(tmp_path / "clip.wav", 24000)


@pytest.mark.parametrize(("old", "new"), [(22050, 44100), (44100, 24000), (8000, 48000)])
def test_resampling_keeps_time_and_level(tone, old, new):
    samples = resample(Audio(tone(1, old), old), new).samples
    assert len(samples) == new
    assert np.abs(samples - tone(1, new))[999:-999].max() < 1e-3


def test_resampling_does_not_alias(tone):
    samples = resample(Audio(tone(1, 48000, hertz=12500), 48000), 24000).samples
    assert np.abs(samples[999:-999]).max() < 1e-3


def test_importing_loads_no_heavy_library():
    export = "zbook.pipeline.export.audiobook, zbook.pipeline.export.clip"
    modules = f"zbook.audio, zbook.hub, {export}, zbook.voices.builtin"
    heavy = {"numpy", "av", "PIL", "huggingface_hub", "soundfile"}
    code = f"import sys, {modules}; sys.exit(list({heavy} & set(sys.modules)) or 0)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
