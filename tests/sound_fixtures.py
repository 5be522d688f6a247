import itertools

import numpy as np
import pytest
import soundfile

from zbook.pipeline.book import Break
from zbook.pipeline.master.stitch import ChosenTake


@pytest.fixture
def tone():
    def make(seconds, rate=22050, hertz=440, level=0.3):
        time = np.arange(round(seconds * rate)) / rate
        return (level * np.cos(2 * np.pi * hertz * time)).astype(np.float32)

    return make


@pytest.fixture
def passage(tmp_path):
    numbers = itertools.count()

    def make(samples, rate=22050, spoken="Words.", marks=(), break_after=Break.CHUNK):
        take = tmp_path / "takes" / f"{next(numbers)}.flac"
        take.parent.mkdir(exist_ok=True)
        soundfile.write(take, samples, rate)
        return ChosenTake(take, spoken, marks, break_after)

    return make


@pytest.fixture
def sounds():
    """The (start, end) in seconds of each stretch of sound."""

    def find(samples, rate):
        loud = np.flatnonzero(np.abs(samples) > 0.05)
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > rate // 50) + 1)
        return [(run[0] / rate, run[-1] / rate) for run in runs]

    return find
