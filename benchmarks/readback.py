"""Word error of a finished audiobook: what Whisper hears, against the text of the book.

    python benchmarks/readback.py BOOK AUDIO

Case, accents, punctuation and the spelling of numbers are folded on both sides. Whisper's own
mistakes count too, so the figure is an upper bound on the voice's. All of the audio is held in
memory, about 1 GB an hour.
"""

import argparse
import sys
from pathlib import Path

from rapidfuzz.distance import Levenshtein

import zbook
from zbook.audio import read_audio
from zbook.machine import usable_cores
from zbook.pipeline.check.levels import cut_at_pauses, levels
from zbook.pipeline.check.whisper import RATE, WINDOW_SECONDS, Whisper
from zbook.pipeline.check.words import words_of
from zbook.voices.pace import pace_language


def transcribe(path: Path, language: str, size: str) -> str:
    whisper, audio = Whisper(size, pace_language(language), usable_cores()), read_audio(path, RATE)
    pieces = cut_at_pauses(levels(audio), 0, audio.seconds, WINDOW_SECONDS)
    return "".join(word.text for piece in pieces for word in whisper.hear(audio, *piece)).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("book", type=Path)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--whisper", default="base", help="the size of the model (default: base)")
    parser.add_argument("--transcript", type=Path, help="save what was heard to this file")
    arguments = parser.parse_args()

    plan = zbook.plan(arguments.book)
    language = plan.metadata.language
    text = " ".join(chunk.spoken for chapter in plan.chapters for chunk in chapter.chunks)
    transcript = transcribe(arguments.audio, language, arguments.whisper)
    if arguments.transcript:
        arguments.transcript.write_text(transcript, encoding="utf-8")
    expected, heard = ([word.sound for word in words_of(t, language)] for t in (text, transcript))
    errors = Levenshtein.distance(expected, heard)
    print(
        f"word error {errors / len(expected):.1%}: {errors} in {len(expected)} words, "
        f"heard by whisper-{arguments.whisper}"
    )


if __name__ == "__main__":
    try:
        main()
    except zbook.ZbookError as error:
        sys.exit(str(error))
