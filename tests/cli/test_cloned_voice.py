"""The command line through ZONOS2, with the tiny random checkpoint."""

import os
import shutil

import numpy as np
import pytest
import soundfile


@pytest.fixture
def alice(golden, tiny_model):
    return "--voice", golden / "alice.zonos", "--model-dir", tiny_model


def test_raw_greedy_speech_is_the_golden_waveform(cli, alice, golden):
    expected = np.load(golden / "greedy_int4.npz")
    text, steps = expected["eos_text"], expected["eos_max_steps"]
    cli(
        "say",
        text,
        "-o",
        "a.wav",
        *alice,
        "--greedy",
        "--exact",
        "--raw",
        "--max-new-tokens",
        steps,
    )
    samples, rate = soundfile.read("a.wav", dtype="float32")
    assert rate == 44100
    np.testing.assert_allclose(samples, expected["eos_waveform"], atol=1e-4)


def test_a_render_has_chapters_and_outlives_its_voice_file(
    cli, cli_json, golden, tiny_model, story, chapters_of, zbook_home, tmp_path, monkeypatch
):
    shutil.copy(golden / "alice.zonos", "alice.zonos")
    model = "--model-dir", os.path.relpath(tiny_model), "--max-new-tokens", 24
    (book,) = cli_json("render", story, "--voice", "alice.zonos", *model, "--no-check")
    assert [title for title, *_ in chapters_of(book["output"])] == ["Chapter 1", "Chapter 2"]

    (tmp_path / "alice.zonos").unlink()
    next(zbook_home.glob("takes/*/*.flac")).unlink()
    monkeypatch.chdir(zbook_home / "takes")
    cli("resume", book["job"], "--model-dir", "nowhere", status=1)
    assert cli_json("resume", book["job"])[0]["rendered"] == 1


def test_speech_that_never_ends_is_written_and_flagged(cli, alice, tmp_path):
    never_ends = "My clock fell silent.", "--greedy", "--exact", "--max-new-tokens", 16
    result = cli("say", *never_ends, "-o", "a.wav", *alice, status=3)
    assert "cut off" in result.stderr
    assert (tmp_path / "a.wav").exists()


def test_enrol_list_use_and_remove(cli, cli_json, golden, tiny_model, tmp_path):
    model = "--model-dir", tiny_model
    enroll = "voices", "enroll", golden / "clip_24k.wav", "-o", "bea.zonos", *model
    (tmp_path / "bea.zonos").write_text("another voice")
    assert "--force" in cli(*enroll, status=1).stderr
    cli(*enroll, "--force")
    cli(*enroll)
    assert [voice["name"] for voice in cli_json("voices", "list") if voice["path"]] == ["bea"]
    spoken = cli(
        "say", "Hi.", "-o", "a.wav", "--voice", "bea", *model, "--raw", "--max-new-tokens", 16
    )
    assert "ZONOS2" in spoken.stderr
    cli("voices", "remove", "bea")
    assert not [voice for voice in cli_json("voices", "list") if voice["path"]]
    assert (tmp_path / "bea.zonos").exists()
