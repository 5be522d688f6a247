"""Recovers the lexicon of a job from 0.2.0, which stored its chunks as written and as spoken."""

from collections.abc import Iterator

from zbook.pipeline.book import Break, Chunk
from zbook.pipeline.sentences import TOKEN, has_words
from zbook.pipeline.spoken.infer_readings import readings_between
from zbook.pipeline.spoken.lexicon import Lexicon
from zbook.pipeline.spoken.reading import Reading
from zbook.pipeline.spoken.speller import spelled_out


def recovered_entries(
    chunks: list[Chunk], language: str, known: Lexicon, corrected: set[int]
) -> list[tuple[str, str]]:
    """Infer a job's pronunciations beyond `known`, by comparing its written and spoken text.

    The chunks at the indexes in `corrected` may have been spelled out without the lexicon.
    """
    differences = [list(_differences(chunk, language, known)) for chunk in chunks]
    candidates = dict.fromkeys(
        tuple(_entries_for(chunk.text, reading))
        for chunk, readings in zip(chunks, differences, strict=True)
        for reading in readings
    )
    # An entry is wrong if it matches a place where the word was said in the usual way.
    wrong = set[str]()
    for width in range(3 if candidates else 0):
        entries = {each[width] for each in candidates}
        lexicon = Lexicon((written, written) for written, _ in entries)
        for index, (chunk, readings) in enumerate(zip(chunks, differences, strict=True)):
            for at in () if index in corrected else lexicon.readings(chunk.text):
                is_known = any(known.readings(chunk.text[at.start : at.end]))
                if not (is_known or any(r.start < at.end and at.start < r.end for r in readings)):
                    wrong.add(at.words)
    found = (next((e for e in each if e[0] not in wrong), None) for each in candidates)
    return list(dict(filter(None, found)).items())


def _differences(chunk: Chunk, language: str, known: Lexicon) -> Iterator[Reading]:
    """Yield the spans of a chunk whose spoken words neither the rules nor `known` account for."""
    usual = [spelled_out(chunk.text, language, known, chunk.break_after is Break.HEADING)]
    if usual[0] != chunk.spoken:
        # A heading that ends its chapter is not marked as one.
        usual.append(spelled_out(chunk.text, language, known, is_heading=True))
    if chunk.spoken not in usual:
        by_rule = set(readings_between(chunk.text, usual[0]))
        for reading in readings_between(chunk.text, chunk.spoken):
            has_both = chunk.text[reading.start : reading.end].strip() and has_words(reading.words)
            if has_both and reading not in by_rule:
                yield reading


def _entries_for(text: str, reading: Reading) -> Iterator[tuple[str, str]]:
    """Yield (written, spoken) pairs for a span: alone, with the next word, with the previous."""
    start, end, words, _ = reading
    following = TOKEN.search(text, end)
    first = max((each.start() for each in TOKEN.finditer(text, 0, start)), default=start)
    for begin, stop in (start, end), (start, following.end() if following else end), (first, end):
        yield text[begin:stop].strip(), (text[begin:start] + words + text[end:stop]).strip()
