"""How many spoilt takes the checks catch, and how many clean ones they flag.

    python benchmarks/checks.py BOOK [BOOK ...] --cache FOLDER

Piper speaks chunks drawn from English books, in two voices by turns. Each take is judged as it is
and with one fault put in. Sound and transcripts are kept in the cache folder, so a stopped run
resumes, and a change of rules costs only the listening that is new.
"""

import argparse
import hashlib
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

import zbook
from zbook.audio import Audio
from zbook.engines.interface import Request, Take
from zbook.engines.piper.engine import PiperEngine
from zbook.pipeline.book import Chunk
from zbook.pipeline.check.hearing import Hearing
from zbook.pipeline.check.listener import whisper_size
from zbook.pipeline.check.signal import check_signal
from zbook.pipeline.check.verdict import Verdict
from zbook.pipeline.check.whisper import Whisper
from zbook.pipeline.check.words import Heard
from zbook.storage import atomic_write
from zbook.voices.voice import Voice

VOICES = ["en_US-ljspeech-medium", "en_US-john-medium"]
FAULTS = [
    "dropped sentence",
    "repeated sentence",
    "five dropped words",
    "last 2 s cut",
    "noise",
    "silence",
]
CLEAN = "clean"


class Studio:
    """Piper and Whisper, with all that they make kept on disk."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._engine = folder, PiperEngine()
        self._size = str(whisper_size("en"))
        self._whisper = Whisper(self._size, "en", threads=1)

    def speak(self, text: str, voice: str, seed: int) -> tuple[Audio, list[list[int]]]:
        """The sound, and where each sentence starts in the text and in the samples."""
        path = self._path(repr((text, voice, seed)).encode())
        if not path.exists():
            waiting = iter([Request("", text, Voice("piper", voice), seed, 0)])
            *_, take = self._engine.speak(lambda: next(waiting, None))
            assert isinstance(take, Take)
            rate = take.audio.rate
            with atomic_write(path.with_suffix(".flac")) as scratch:
                soundfile.write(scratch, take.audio.samples, rate, format="FLAC")
            save(path, [(mark.offset, round(mark.seconds * rate)) for mark in take.marks])
        audio = Audio(*soundfile.read(path.with_suffix(".flac"), dtype="float32"))
        return audio, json.loads(path.read_bytes())

    def hear(self, audio: Audio, start: float, end: float, beams: int) -> list[Heard]:
        piece = audio.samples[round(start * audio.rate) : round(end * audio.rate)]
        path = self._path(piece.tobytes() + repr((self._size, start, beams)).encode())
        if not path.exists():
            save(path, self._whisper.hear(audio, start, end, beams))
        return [Heard(*word) for word in json.loads(path.read_bytes())]

    def judge(self, audio: Audio, chunk: Chunk) -> Verdict:
        verdict = check_signal(audio, ended=True, expected_seconds=chunk.seconds)
        return verdict if verdict.fault else Hearing(self.hear, audio, chunk.spoken, "en").verdict()

    def _path(self, key: bytes) -> Path:
        return self._folder / f"{hashlib.sha256(key).hexdigest()[:24]}.json"


def save(path: Path, value: object) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(json.dumps(value))


@dataclass
class Case:
    number: int
    chunk: Chunk
    studio: Studio

    def speak(self, text: str, seed: int = 1) -> tuple[Audio, list[list[int]]]:
        return self.studio.speak(text, VOICES[self.number // len(FAULTS) % len(VOICES)], seed)

    def takes(self) -> Iterator[tuple[str, Audio, str]]:
        """The clean take, then the spoilt one, each with a note of what was done."""
        audio, starts = self.speak(self.chunk.spoken)
        yield CLEAN, audio, ""
        # A take that cannot hold the fault whose turn it is gets the next one.
        for turn in range(self.number, self.number + len(FAULTS)):
            fault = FAULTS[turn % len(FAULTS)]
            if edit := self._edit(fault, audio, starts):
                start, end, middle, note = edit
                parts = [audio.samples[:start], middle, audio.samples[end:]]
                yield fault, Audio(np.concatenate(parts, dtype=np.float32), audio.rate), note
                return

    def _edit(
        self, fault: str, audio: Audio, starts: list[list[int]]
    ) -> tuple[int, int, np.ndarray, str] | None:
        """Which samples to replace, and with what."""
        chance, text, length = (
            random.Random(self.chunk.spoken),
            self.chunk.spoken,
            len(audio.samples),
        )
        nothing = audio.samples[:0]
        if fault == "last 2 s cut":
            return (length - 2 * audio.rate, length, nothing, "") if audio.seconds > 3 else None
        if fault in ("noise", "silence"):
            size = min(length, round(chance.uniform(2, 6) * audio.rate))
            start = chance.randint(0, length - size)
            hiss = np.random.default_rng(self.number).normal(0, audio.samples.std(), size)
            return start, start + size, hiss * (fault == "noise"), f"{size / audio.rate:.1f} s"
        sentences = [
            (text[offset:following].split(), start, end)
            for (offset, start), (following, end) in pairwise([*starts, [len(text), length]])
        ]
        fewest = 7 if fault == "five dropped words" else 3
        usable = [sentence for sentence in sentences if len(sentence[0]) >= fewest]
        if not usable or (fault == "dropped sentence" and len(sentences) == 1):
            return None
        words, start, end = chance.choice(usable)
        if fault == "dropped sentence":
            return start, end, nothing, " ".join(words)
        # These are spoken anew, so that neither a splice nor an exact copy gives them away.
        if fault == "repeated sentence":
            return end, end, self.speak(" ".join(words), 2)[0].samples, " ".join(words)
        at = chance.randint(0, len(words) - 5)
        shorter, _ = self.speak(" ".join(words[:at] + words[at + 5 :]), 2)
        return start, end, shorter.samples, " ".join(words[at : at + 5])


def draw_chunks(books: list[Path], count: int, skip: int) -> Iterator[Chunk]:
    """From each book by turns, in an order that `count` does not change."""

    @cache
    def shuffled(book: Path) -> list[Chunk]:
        chunks = [chunk for chapter in zbook.plan(book).chapters for chunk in chapter.chunks]
        return random.Random(0).sample(chunks, len(chunks))

    for number in range(skip, skip + count):
        yield shuffled(books[number % len(books)])[number // len(books)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("books", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--chunks", type=int, default=210, help="how many to speak (default: 210)")
    parser.add_argument("--skip", type=int, default=0, help="pass over so many, to get fresh text")
    arguments = parser.parse_args()

    studio = Studio(arguments.cache)
    takes, failed, seconds = Counter[str](), Counter[str](), 0.0
    for number, chunk in enumerate(draw_chunks(arguments.books, arguments.chunks, arguments.skip)):
        for kind, audio, note in Case(arguments.skip + number, chunk, studio).takes():
            verdict = studio.judge(audio, chunk)
            takes[kind] += 1
            failed[kind] += verdict.fault is not None
            seconds += audio.seconds * (kind == CLEAN)
            if (kind == CLEAN) == (verdict.fault is not None):
                print(f"{arguments.skip + number}: {kind} ({note}): {verdict.fault or 'passed'}")
                print(f"  text:  {chunk.spoken!r}\n  heard: {verdict.heard!r}", flush=True)
    for fault in FAULTS:
        print(f"{fault}: {failed[fault]} of {takes[fault]} caught")
    caught, spoilt = failed.total() - failed[CLEAN], takes.total() - takes[CLEAN]
    print(f"all faults: {caught} of {spoilt} caught, {caught / spoilt:.1%}")
    print(
        f"clean: {failed[CLEAN]} of {takes[CLEAN]} flagged, {failed[CLEAN] / takes[CLEAN]:.1%}, "
        f"in {seconds / 60:.0f} minutes of speech"
    )


if __name__ == "__main__":
    try:
        main()
    except zbook.ZbookError as error:
        sys.exit(str(error))
