import subprocess
import sys

import numpy as np
import pytest

from zbook.audio import Audio
from zbook.errors import ZbookError
from zbook.pipeline.check import compare
from zbook.pipeline.check.listener import Listener, takes_at_once, whisper_size


@pytest.fixture(scope="module")
def listener():
    return Listener("en-GB")


@pytest.mark.parametrize(
    ("language", "size"),
    [
        ("en-US", "tiny"),
        ("PT_br", "base"),
        ("cmn-Hant", "small"),
        ("nb", "small"),
        ("hi", None),
        ("", None),
    ],
)
def test_the_size_follows_the_language(language, size):
    assert whisper_size(language) == size


def test_a_language_that_whisper_cannot_judge_is_refused():
    with pytest.raises(ZbookError, match="'hi'"):
        Listener("hi")


def test_naming_a_listener_loads_nothing_heavy():
    code = (
        "import sys; from zbook.pipeline.check.listener import Listener; "
        "print(Listener('de').name, {'numpy', 'faster_whisper'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.startswith("whisper-small/de/")
    assert output.endswith(" set()\n")


def test_damaged_files_are_named(zbook_home):
    folder = zbook_home / "whisper" / "tiny-int8"
    folder.mkdir(parents=True)
    (folder / "model.bin").write_bytes(b"")
    with pytest.raises(ZbookError, match=f"Delete {folder}"):
        Listener("en").prepare()


def test_a_quiet_take_passes_with_its_word_times_beyond_whispers_window(listener, take):
    lead, rate = 24, take.audio.rate
    audio = Audio(np.pad(take.audio.samples * 0.02, (lead * rate, 0)), rate)
    verdict = listener.judge(audio, take.request.text)
    assert verdict.fault is None
    assert "old man walked down to the river" in verdict.heard
    times = {mark.offset: mark.seconds - lead for mark in verdict.words}
    for mark in take.marks:
        assert times[mark.offset] == pytest.approx(mark.seconds, abs=0.3)


def test_a_dropped_sentence_is_heard(listener, take):
    starts = [round(mark.seconds * take.audio.rate) for mark in take.marks[1:]]
    first, _, third = np.split(take.audio.samples, starts)
    verdict = listener.judge(Audio(np.append(first, third), take.audio.rate), take.request.text)
    assert verdict.fault == compare.MISSING
    assert 0.2 < verdict.damage < 0.5


def test_no_sound_loses_all_the_words(listener, take):
    verdict = listener.judge(Audio(np.zeros(0, np.float32), 44100), take.request.text)
    assert (verdict.damage, verdict.heard) == (1, "")


@pytest.mark.parametrize(
    ("cores", "gigabytes", "expected"), [(2, 64, 1), (8, 10, 1), (8, 17, 2), (12, 64, 6)]
)
def test_takes_at_once_follow_the_cores_and_the_memory(monkeypatch, cores, gigabytes, expected):
    monkeypatch.setattr("zbook.pipeline.check.listener.usable_cores", lambda: cores)
    monkeypatch.setenv("ZBOOK_MEMORY_GB", str(gigabytes))
    assert takes_at_once() == expected
