import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from zbook import hub
from zbook.engines.by_sentence import SentenceEngine, Synthesis
from zbook.engines.interface import Engine
from zbook.engines.options import EngineOptions
from zbook.engines.piper.model import PiperModel
from zbook.errors import ZbookError
from zbook.voices.voice import Voice

REPO = "rhasspy/piper-voices"
_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
# Raise it when a change here alters the sound, so that stored takes are not mixed with new ones.
_REVISION = 1


def open_engine(name: str, options: EngineOptions) -> Engine:
    return PiperEngine()


class PiperEngine(SentenceEngine):
    description = "Piper on the CPU"
    pause_seconds = 0.25

    def __init__(self) -> None:
        self._model_named = cache(lambda name: PiperModel(fetch_voice(name)))

    def identity(self, voice: Voice) -> str:
        return f"piper/{_REVISION}/{self._model_named(voice.name).digest}"

    def sample_rate(self, voice: Voice) -> int:
        return self._model_named(voice.name).rate

    def sentences(self, text: str, voice: Voice) -> Iterator[tuple[int, Synthesis]]:
        model = self._model_named(voice.name)
        model.load()
        for offset, phonemes in model.sentences(text):
            yield offset, partial(model.synthesize, phonemes)


def is_downloaded(name: str) -> bool:
    files = _files(name)
    return bool(files and hub.cached(REPO, files))


def fetch_voice(name: str) -> Path:
    unknown = ZbookError(
        f"Piper has no voice {name!r}. Names look like en_US-ljspeech-medium, "
        f"and are listed at huggingface.co/{REPO}."
    )
    if not (files := _files(name)):
        raise unknown
    try:
        return hub.download(REPO, files) / files[0]
    except hub.NotInRepository:
        raise unknown from None


def _files(name: str) -> list[str]:
    """Return a Piper voice's .onnx and .json paths in its repository, or [] for an invalid name."""
    if (parts := _NAME.fullmatch(name)) is None:
        return []
    file = "{language}/{locale}/{speaker}/{quality}/".format(**parts.groupdict()) + f"{name}.onnx"
    return [file, f"{file}.json"]
