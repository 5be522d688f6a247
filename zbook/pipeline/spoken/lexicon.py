"""Reads and applies the user's own pronunciations."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import regex

from zbook.errors import UsageError, ZbookError
from zbook.pipeline.read.decode import read_text
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.reading import Reading

_LONGEST_WRITTEN_CHARS = 200
# Korean has spaces, but joins its particles to the end of a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hangul}"
_TOKEN = regex.compile(
    rf"""\p{{Hangul}}[\u1160-\u11ff]* | [{_UNSPACED}]\p{{M}}*
       | (?:[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]++ | (?<=\d)[.,:](?=\d) | (?<=[nN])['’][tT]\b)++
       | \S""",
    regex.VERBOSE | regex.V1,
)
_INSIDE_KOREAN_WORD = regex.compile(r"(?<=\p{Hangul})\p{Hangul}")
_ENTRY = regex.compile(r"(.[^=＝]*?)\s*(?:=>|==?|＝)\s*(.*)")
_COMMENT = regex.compile(r"^#(?!\S*\s*=).*|\s#\s.*")
_QUOTED = regex.compile(r"""^["“„«'‘]([^"“”«»]+)["”“»'’]$""")
_SAME_MARKS = str.maketrans("’‘ʼ‐‑", "'''--", "\u00ad\u200b\u2060\ufeff")


@dataclass(slots=True)
class _Node:
    following: dict[str, _Node] = field(default_factory=dict)
    entries: list[tuple[str, str]] = field(default_factory=list)


class Lexicon:
    def __init__(self, entries: Iterable[tuple[str, str]] = ()) -> None:
        self._root, self.entries = _Node(), list(entries)
        # Of two entries that differ only in case, the one with more capitals is tried first.
        for written, spoken in sorted(self.entries, key=lambda e: -sum(map(str.isupper, e[0]))):
            node, tokens = self._root, _tokens(written)
            for token in tokens:
                node = node.following.setdefault(token.casefold(), _Node())
            node.entries.append(("".join(tokens), spoken))

    def overruled_by(self, entries: dict[str, str]) -> Lexicon:
        """Return a lexicon with these entries added, in place of any for the same words."""
        new = Lexicon(entries.items())

        def is_matched(written: str) -> bool:
            return any(at.end - at.start == len(written) for at in new.readings(written))

        return Lexicon([*entries.items(), *(e for e in self.entries if not is_matched(e[0]))])

    def readings(self, text: str, *, any_case: bool = False) -> Iterator[Reading]:
        """Yield each span of `text` that the lexicon respells, preferring the longest entry."""
        tokens = list(_TOKEN.finditer(text))
        plain = [_plain(token[0]) for token in tokens]
        free = 0
        for first, word in enumerate(plain):
            if first < free or word.casefold() not in self._root.following:
                continue
            start = tokens[first].start()
            if _INSIDE_KOREAN_WORD.match(text, start):
                continue
            if found := self._longest(plain, first, any_case):
                free, spoken = found
                yield Reading(start, tokens[free - 1].end(), spoken)

    def _longest(self, tokens: list[str], first: int, any_case: bool) -> tuple[int, str] | None:
        node, end, found = self._root, first, None
        while end < len(tokens) and (following := node.following.get(tokens[end].casefold())):
            node, end = following, end + 1
            for written, spoken in node.entries:
                if any_case or _has_capitals_of(written, "".join(tokens[first:end])):
                    found = end, spoken
                    break
        return found


def read_lexicon(path: Path | str) -> Lexicon:
    try:
        text = read_text(Path(path)) if Path(path).stat().st_size else ""
    except OSError as error:
        raise ZbookError(f"Cannot read the lexicon {path}: {error.strerror}.") from None
    entries: dict[tuple[str, ...], tuple[int, str, str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        line = _COMMENT.sub("", " ".join(line.replace("\ufeff", "").split()))
        if not line:
            continue
        written, spoken = _entry(line, f"{path}, line {number}")
        earlier, _, said = entries.setdefault(_tokens(written), (number, written, spoken))
        if said != spoken:
            raise ZbookError(
                f"{path}, line {number}: line {earlier} already says how to read {written!r}. "
                "Remove one of them."
            )
    return Lexicon((written, spoken) for _, written, spoken in entries.values())


def typed_entry(line: str) -> tuple[str, str]:
    """Parse a `written = spoken` that was typed rather than read from a file."""
    try:
        return _entry(" ".join(line.split()), "In the pronunciation")
    except ZbookError as error:
        raise UsageError(str(error)) from None


def _entry(line: str, place: str) -> tuple[str, str]:
    if control := regex.search(r"[\p{Cc}\p{Cs}]", line):
        raise ZbookError(f"{place}: remove the control character {control[0]!r}.")
    match = _ENTRY.fullmatch(line)
    if not match:
        raise ZbookError(f"{place}: expected `written = spoken`, not {line[:40]!r}.")
    written, spoken = (_QUOTED.sub(r"\1", side).strip() for side in match.groups())
    if not 0 < len(_plain(written)) <= _LONGEST_WRITTEN_CHARS:
        raise ZbookError(f"{place}: put 1 to {_LONGEST_WRITTEN_CHARS} characters before the =.")
    if not has_words(spoken):
        raise ZbookError(f"{place}: put the words to say for {written!r} after the =.")
    if "=" in spoken:
        raise ZbookError(f"{place}: there is more than one =. Give each entry its own line.")
    return written, unicodedata.normalize("NFC", spoken)


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_SAME_MARKS))


def _tokens(written: str) -> tuple[str, ...]:
    return tuple(map(_plain, _TOKEN.findall(written.translate(_SAME_MARKS))))


def _has_capitals_of(entry: str, text: str) -> bool:
    pairs = zip(entry, text, strict=False)
    return text.isupper() or not any(a.isupper() and b.islower() for a, b in pairs)
