"""An engine that needs no model, for the tests of everything around engines."""

import re
from dataclasses import dataclass, field

import numpy as np
import pytest

from zbook import engines
from zbook.audio import Audio, Mark
from zbook.engines.interface import Progress, Take

RATE = 16000


def babble(seconds, seed):
    """A tone that rises and falls as irregularly as syllables, so the signal checks pass it."""
    steps = np.arange(round(seconds * RATE))
    levels = 10 ** np.random.default_rng(seed).uniform(-1.8, -0.5, int(seconds * 10) + 2)
    envelope = np.interp(steps, np.arange(len(levels)) * RATE / 10, levels)
    return (envelope * np.sin(steps / 5)).astype(np.float32)


def sentence_marks(text, seconds):
    """Where each sentence starts if the text is spoken at an even pace."""
    starts = [0, *(end.end() for end in re.finditer(r"[.!?]\s+", text))]
    return tuple(Mark(start, seconds * start / len(text)) for start in starts)


@dataclass
class ToneEngine:
    """Speaks tones in a batch, last in first out, and spoils the attempts that it is told to."""

    description = "Tones"
    can_skip_words = False
    weights: str = "first"
    batch: int = 3
    requests: list = field(default_factory=list)
    batches: list = field(default_factory=list)
    faults: dict = field(default_factory=dict)
    """Words in a text, and the fault of each attempt at it."""
    after_take: object = None
    chars_per_second: float | None = None
    """Without it, a take lasts as long as expected."""

    capacity: int = 1
    gives_marks: bool = False
    """Without marks, subtitles have Whisper listen to each take of several sentences."""

    def identity(self, voice):
        return f"{self.weights}/{voice.name}"

    def sample_rate(self, voice):
        return RATE

    def can_speak(self, text, seconds):
        return True

    def speak(self, next_request):
        under_way = []
        while True:
            while len(under_way) < self.batch and (request := next_request()):
                under_way.append(request)
                self.requests.append(request)
            if not under_way:
                return
            self.batches.append([request.text for request in under_way])
            yield Progress({request.key: request.seconds / 2 for request in under_way})
            yield self._take(under_way.pop())
            if self.after_take:
                self.after_take()

    def attempts(self, words):
        return [request for request in self.requests if words in request.text]

    def _take(self, request):
        script = next((left for words, left in self.faults.items() if words in request.text), [])
        fault = script.pop(0) if script else None
        pace = self.chars_per_second
        seconds = len(request.text) / pace if pace else request.seconds
        seconds = fault if isinstance(fault, float) else seconds
        tone = babble(seconds, request.seed)
        samples = {"empty": tone[:0], "nan": tone * np.nan, "silent": tone * 0}.get(fault, tone)
        audio = Audio(samples, RATE)
        marks = sentence_marks(request.text, audio.seconds) if self.gives_marks else ()
        return Take(request, audio, ended=not isinstance(fault, float), marks=marks)


@pytest.fixture
def engine(monkeypatch, tmp_path):
    """A fault is "empty", "nan", "silent", or the seconds after which the take is cut off."""
    tones = ToneEngine()
    monkeypatch.setattr(engines, "open_engine", lambda name, options: tones)
    monkeypatch.chdir(tmp_path)
    return tones
