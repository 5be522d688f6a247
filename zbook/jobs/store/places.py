"""Where chunks lie in a book, counted in sentences, which neither a voice nor a cut changes."""

import re
from bisect import bisect_right
from itertools import accumulate

from zbook.pipeline.book import PARAGRAPH_BREAK, Break, Chunk

# It need not find true sentences, only the same ones in every plan.
_SENTENCE = re.compile(r"[^.!?。！？\n]*[.!?。！？]+[^\w\n“‘«]*|[^.!?。！？\n]+")


class Places:
    def __init__(self, chunks: list[Chunk]) -> None:
        texts = [
            each.text.replace(" ", "") + PARAGRAPH_BREAK * (each.break_after is not Break.CHUNK)
            for each in chunks
        ]
        found = list(_SENTENCE.finditer("".join(texts)))
        self._sentences, ends = [each[0] for each in found], [each.end() for each in found]
        self.starts = [bisect_right(ends, at) for at in accumulate(map(len, texts[:-1]), initial=0)]
        """The sentence in which each chunk starts."""

    def moves_to(self, other: Places) -> dict[int, int]:
        """Map each sentence's index in this text to its index in `other`, unless deleted."""
        from rapidfuzz.distance import Levenshtein

        return {
            step.src_start + n: step.dest_start + n
            for step in Levenshtein.opcodes(self._sentences, other._sentences)
            if step.tag in ("equal", "replace")
            for n in range(step.src_end - step.src_start)
        }
