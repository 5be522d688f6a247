import re
from collections.abc import Iterable

from zbook.api import StrPath
from zbook.api.prepare.revision import revising
from zbook.errors import UsageError
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result
from zbook.jobs.revise import corrected
from zbook.pipeline.book import PARAGRAPH_BREAK
from zbook.pipeline.read.read_book import text_as_book

# A shorter loss is an ordinary rewording, such as that of a heading.
_MOST_CHARS_DROPPED = 30
_SAME_MARKS = ("'’‘", '"“”', "-‐‑")


def retake(
    chunks: Iterable[int],
    job: str | None = None,
    *,
    text: str | None = None,
    replace: tuple[str, str] | None = None,
    accept: bool = False,
    take: int | None = None,
    may_shorten: bool = False,
    batch: int | None = None,
    model_dir: StrPath | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Speak chunks again, or accept a take as it is, and write the book anew.

    `chunks` and `take` are numbers that `review` gives. `text` is a chunk's whole new text, which
    may drop most of it only with `may_shorten` or `force`. `replace` is a few of its words and
    those to read instead. Earlier takes are kept.
    """
    numbers, is_accepted = sorted(set(chunks)), accept or take is not None
    is_corrected = text is not None or replace is not None
    if not numbers:
        raise UsageError("Name at least one chunk. `zbook review` gives their numbers.")
    if text is not None and replace is not None:
        raise UsageError("Give --text or --replace, not both.")
    if is_corrected and is_accepted:
        raise UsageError("Corrected text needs a new take. Leave out --accept and --take.")
    if (is_corrected or take is not None) and len(numbers) > 1:
        raise UsageError("--text, --replace and --take are for one chunk at a time.")
    with revising(job, force, progress, batch, model_dir) as revision:
        named = [revision.chunk(number) for number in numbers]
        if is_accepted:
            return revision.finish_retakes({c.number: revision.accepted(c, take) for c in named})
        old = named[0].chunk.text
        new = _replaced(old, *replace) if replace else text
        if new is None or (new := _tidied(new)) == old:
            return revision.finish_retakes({c.number: revision.next_round(c) for c in named})
        is_cut = len(old) - len(new) > max(len(new), _MOST_CHARS_DROPPED)
        if is_cut and not (replace or may_shorten or force):
            raise UsageError(
                f"--text is the whole new text of chunk {numbers[0]}, and this would drop most of "
                f"its {len(old)} characters. To change a few words, use --replace OLD NEW. "
                "To drop the rest, add --force."
            )
        return revision.finish_text(*corrected(revision.job, revision.body, named[0], new))


def _tidied(text: str) -> str:
    return PARAGRAPH_BREAK.join(
        each.text for each in text_as_book(text, "en").chapters[0].paragraphs
    )


def _replaced(text: str, old: str, new: str) -> str:
    """Replace `old` with `new` in `text`, ignoring quote style. Raise unless it occurs once."""
    marks = {mark: f"[{re.escape(same)}]" for same in _SAME_MARKS for mark in same} | {" ": r"\s+"}
    pattern = "".join(marks.get(char, re.escape(char)) for char in " ".join(old.split()))
    found = list(re.finditer(rf"(?<!\w){pattern}(?!\w)", text)) or list(re.finditer(pattern, text))
    if not pattern or not found:
        raise UsageError(f"That chunk does not have {old!r}. `zbook review --all` shows its text.")
    if len(found) > 1:
        raise UsageError(
            f"That chunk has {old!r} {len(found)} times. Give more of the words around it."
        )
    return text[: found[0].start()] + new + text[found[0].end() :]
