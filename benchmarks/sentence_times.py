"""How far heard and estimated sentence starts lie from Piper's exact ones.

Usage: python benchmarks/sentence_times.py BOOK [CHUNKS]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from zbook.engines.interface import Request, Take
from zbook.engines.piper.engine import PiperEngine
from zbook.pipeline.book import Break
from zbook.pipeline.check.listener import Listener
from zbook.pipeline.master.stitch import ChosenTake
from zbook.pipeline.read import read_book
from zbook.pipeline.spoken.speller import spoken_form
from zbook.pipeline.timing.alignment import near_sentence_ends, sentence_times
from zbook.voices.builtin import builtin_voice


def main(path: Path, count: int) -> None:
    book = read_book(path)
    language = book.metadata.language
    paragraphs = [p for c in book.chapters for p in c.paragraphs if 350 < len(p.text) < 600]
    engine, listener = PiperEngine(), Listener(language)
    errors: dict[str, list[float]] = {"heard": [], "estimated": []}
    for paragraph in paragraphs[:: max(1, len(paragraphs) // count)][:count]:
        spoken = spoken_form(paragraph, language).spoken
        waiting = iter([Request("", spoken, builtin_voice(language), 1, len(spoken) / 15)])
        *_, take = engine.speak(lambda waiting=waiting: next(waiting, None))
        assert isinstance(take, Take)
        words = near_sentence_ends(listener.judge(take.audio, spoken).words, spoken)
        with tempfile.TemporaryDirectory() as folder:
            exact = ChosenTake(
                Path(folder, "a.flac"), spoken, take.marks, Break.CHUNK, paragraph.text
            )
            soundfile.write(exact.take, take.audio.samples, take.audio.rate)
            truth = starts(exact, language)
            heard = replace(exact, marks=words, marks_are_heard=True)
            errors["heard"] += list(starts(heard, language) - truth)
            errors["estimated"] += list(starts(replace(exact, marks=()), language) - truth)
    for way, found in errors.items():
        median, most, worst = np.percentile(np.abs(found), [50, 90, 100])
        print(
            f"{way}: {len(found)} starts, median {median:.2f} s, 90% {most:.2f}, worst {worst:.2f}"
        )


def starts(passage: ChosenTake, language: str) -> np.ndarray:
    return np.array([sentence.start_seconds for sentence in sentence_times(passage, language)[1:]])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 8)
