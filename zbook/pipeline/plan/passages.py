"""Groups a chapter's text into passages: the stretches of one voice that no chunk may cross."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from zbook.pipeline.book import Break, Paragraph
from zbook.pipeline.plan.insertions import Span
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.reading import SpokenText


class ParagraphPart(NamedTuple):
    """Holds a paragraph, or one stretch of narration or dialogue in it, as spoken-text offsets."""

    form: SpokenText
    begin: int
    stop: int
    is_speech: bool = False


class Passage(NamedTuple):
    parts: list[ParagraphPart]
    voice: str | None
    break_after: Break
    pause_ms: int | None = None


def passages(
    paragraphs: list[Paragraph],
    say: Callable[[Paragraph], SpokenText],
    speech: Iterable[list[Span]],
    dialogue_voice: str | None,
) -> Iterator[Passage]:
    """Yield a chapter's stretches in one voice. `speech` locates each paragraph's dialogue.

    Speech is cut from its neighbours even if they have the same voice, so that naming another
    dialogue voice moves no boundary.
    """
    divided = [_parts(say(p), spans) for p, spans in zip(paragraphs, speech, strict=True)]
    run: list[ParagraphPart] = []
    for index, paragraph in enumerate(paragraphs):
        for part in divided[index]:
            voice = dialogue_voice if part.is_speech else paragraph.voice
            run.append(part)
            if part.stop < len(part.form.spoken):
                yield Passage(run, voice, Break.CHUNK)
                run = []
        if index + 1 == len(paragraphs):
            break_after: Break | None = Break.CHAPTER
        else:
            changes_role = run[-1].is_speech != divided[index + 1][0].is_speech
            break_after = _break_between(paragraph, paragraphs[index + 1], changes_role)
        if break_after:
            yield Passage(run, voice, break_after, paragraph.pause_ms)
            run = []


def _break_between(paragraph: Paragraph, following: Paragraph, changes_role: bool) -> Break | None:
    if paragraph.is_heading:
        return Break.HEADING
    if paragraph.ends_scene or following.is_heading:
        return Break.SCENE
    if changes_role or paragraph.voice != following.voice or paragraph.pause_ms is not None:
        return Break.PARAGRAPH
    return None


def _parts(form: SpokenText, speech: list[Span]) -> list[ParagraphPart]:
    """Split a paragraph into narration and speech. Bare punctuation joins its neighbour."""
    length = len(form.spoken)
    ends = [_spoken_cut(form, at) for span in speech for at in span]
    parts: list[ParagraphPart] = []
    begin = 0
    for turn, stop in enumerate([*ends, length]):
        is_speech = turn % 2 == 1
        if not has_words(form.spoken, begin, stop):
            begin = stop
            continue
        if parts and parts[-1].is_speech == is_speech:
            begin = parts.pop().begin
        elif parts:
            parts[-1] = parts[-1]._replace(stop=begin)
        parts.append(ParagraphPart(form, begin if parts else 0, stop, is_speech))
        begin = stop
    last = parts.pop() if parts else ParagraphPart(form, 0, length)
    return [*parts, last._replace(stop=length)]


def _spoken_cut(form: SpokenText, at: int) -> int:
    """Convert offset `at` from written to spoken text, moving past a spelled-out span or spaces."""
    while (cut := form.spoken_offset(at)) is None:
        at += 1
    while form.spoken[cut : cut + 1].isspace():
        cut += 1
    return cut
