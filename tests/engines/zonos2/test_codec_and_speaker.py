import logging

import numpy as np
import pytest
import soundfile

from zbook.engines.options import EngineOptions
from zbook.engines.zonos2.checkpoint import open_checkpoint
from zbook.engines.zonos2.codec import Codec
from zbook.engines.zonos2.enroll import encode, enroll_clip
from zbook.engines.zonos2.speaker import log_mel, mel_filterbank
from zbook.engines.zonos2.weights import load_tensors
from zbook.errors import ZbookError
from zbook.voices.profile import COMPAT, Profile, read_voice


@pytest.fixture
def clip(golden):
    return soundfile.read(golden / "clip_24k.wav", dtype="float32")[0]


@pytest.fixture
def options(tiny_model):
    return EngineOptions(model_dir=str(tiny_model))


@pytest.mark.parametrize("window", [128, 13])
def test_waveform_is_the_same_in_any_window(tiny_model, golden, backend, window):
    checkpoint, expected = open_checkpoint(tiny_model), np.load(golden / "dac.npz")
    codec = Codec(checkpoint.codec, load_tensors(checkpoint.codec_file), backend)
    assert np.abs(np.array(codec.latent(expected["codes"])) - expected["latent"]).max() < 1e-4
    for prefix in ("", "one_"):
        windows = [np.array(w) for w in codec.windows(expected[f"{prefix}codes"], window)]
        assert np.abs(np.concatenate(windows) - expected[f"{prefix}waveform"]).max() < 1e-4


def test_mel_front_end(golden, clip):
    expected = np.load(golden / "speaker.npz")
    assert np.abs(mel_filterbank(128) - expected["mel_filterbank"]).max() < 1e-6
    assert np.abs(log_mel(clip, 128) - expected["log_mel"]).max() < 1e-3


def test_speaker_vectors(tier, golden, clip, backend):
    expected = np.load(golden / "speaker.npz")
    profile = encode(clip, open_checkpoint(tier.folder), backend)
    assert np.abs(profile.xvector - expected["xvector"]).max() < 1e-4
    assert np.abs(profile.lda - expected["lda"]).max() < 1e-3


def test_an_enrolled_voice_is_in_the_shared_format(golden, options, tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "zbook"):
        (tmp_path / "a.zonos").write_bytes(enroll_clip(golden / "clip_24k.wav", options).profile)
    assert "only 1.0 s" in caplog.text
    ours, theirs = np.load(tmp_path / "a.zonos"), np.load(golden / "alice.zonos")
    assert ours["compat"].shape == () and ours["compat"] == theirs["compat"] == COMPAT
    assert ours["lda"].dtype == np.float32 and ours["emb"].shape == (2048,)
    assert np.abs(ours["lda"] - theirs["lda"]).max() < 1e-3


def test_only_the_first_minute_counts_and_all_of_it(clip, options, tmp_path):
    def enrolled(*parts):
        soundfile.write(tmp_path / "clip.flac", np.concatenate(parts), 24000)
        return Profile.from_bytes(enroll_clip(tmp_path / "clip.flac", options).profile).lda

    minute = np.resize(clip, 60 * 24000)
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 5 * 24000)
    assert np.array_equal(enrolled(minute), enrolled(minute, noise))
    assert not np.allclose(enrolled(minute), enrolled(minute[: -len(noise)], noise), atol=1e-3)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.zeros(48000), "silent"), (np.full(48000, 0.2), "silent"), (np.ones(100), "only 0.00 s")],
)
def test_clips_without_speech_are_refused(options, tmp_path, samples, cause):
    soundfile.write(tmp_path / "clip.wav", samples, 24000)
    with pytest.raises(ZbookError, match=cause):
        enroll_clip(tmp_path / "clip.wav", options)


def test_damaged_voices_are_refused(golden, tmp_path):
    whole, path = (golden / "alice.zonos").read_bytes(), tmp_path / "voice.zonos"
    not_numbers = Profile(np.full(1024, np.nan, np.float32)).to_bytes()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for content in (b"", b"text", whole[:2000], flipped, not_numbers):
        path.write_bytes(content)
        with pytest.raises(ZbookError, match="damaged"):
            read_voice(path)
