"""Judges whether a line has the form of a heading, without looking at the rest of the book."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import Literal

import regex

from zbook.pipeline.read.vocabulary import LANGUAGES, WORD, fold, is_number_word, words
from zbook.pipeline.sentences import roman_value

Form = Literal["chapter", "part", "section", "roman", "digits", "spelled"]

_LONGEST = 400
_LONGEST_TITLE = 80
_LABEL_WORDS = 6
_DECORATION = "#=*_~-–—•·[]()（）【】 "
_ROMAN = regex.compile(r"(?=.)c{0,3}(?:x[cl]|l?x{0,3})(?:i[xv]|v?i{0,3})")
_DIGITS = regex.compile(r"(\d{1,4})(?:st|nd|rd|th|er|re|ere|e|eme|de|ste|[ºªoaяи])?")
_HAN_NUMBER = regex.compile(r"[〇一二三四五六七八九十百]{1,5}")
_BETWEEN_WORDS = regex.compile(r"[.°]? |[-.]| ?[-:] ?")
_SEPARATOR = regex.compile(r"[.:)\]]?$|[.)]?(?: ?(?:[–—]|--)| -) ?|(?:[.)]| ?:) |[：、．] ?")
_ENDS_SENTENCE = regex.compile(
    r"(?r)[\p{Sentence_Terminal}…:][\"'“‘«_*\p{Pe}\p{Pf} ]{0,4}(?:\[\w{1,3}\]|[⁰¹²³⁴-⁹]{1,3})?$"
)
_PROSE = regex.compile(r"\p{Ll}{3}[.!?] \p{Lu}|[,;，]$|。")


@dataclass(frozen=True, slots=True)
class Heading:
    form: Form
    title: str = ""
    """The text that follows the number."""
    number: int | str | None = None
    """The number's value, or its folded words if it is spelled out."""
    word: str = ""
    """The heading's word for "chapter" or "part"."""
    doubtful: bool = False
    """Whether it could as well be the start of a sentence."""

    @property
    def is_bare(self) -> bool:
        return self.form in ("roman", "digits", "spelled")


def is_heading(line: str) -> bool:
    """Return whether the line's own words make it a heading. A bare number is not enough."""
    heading = parse_heading(line)
    return heading is not None and not heading.is_bare and not heading.doubtful


def stands_alone(line: str) -> bool:
    """Return whether the line is a heading that must not be joined to the lines around it."""
    found = parse_heading(line)
    return not (found is None or found.doubtful or (found.is_bare and found.title.islower()))


def ends_sentence(text: str) -> bool:
    return _ENDS_SENTENCE.search(text[-16:]) is not None


def undecorated(line: str) -> str:
    """Strip the ornaments round a line, but not a dash or bracket that only opens it."""
    if line.startswith("#") or (line[:1] in _DECORATION and line[-1:] in _DECORATION):
        return line.strip(_DECORATION)
    return line


def is_title(text: str) -> bool:
    """Return whether a paragraph has the form of a title rather than of a sentence."""
    if not WORD.match(text) or len(text) > (_LONGEST if text.isupper() else _LONGEST_TITLE):
        return False
    if _PROSE.search(text) or text[-1] in ':"”»’':
        return False
    if text.isupper() or not ends_sentence(text):
        return True
    long_words = [word for word in text.split()[1:] if len(word) > 3]
    return bool(long_words) and all(word[0].isupper() for word in long_words)


@lru_cache(maxsize=1024)
def parse_heading(line: str) -> Heading | None:
    if len(line) > _LONGEST or not (line := undecorated(line)):
        return None
    if match := _unspaced().match(line):
        form: Form = "part" if match["part"] else "chapter"
        number = _value(match["number"]) or match["number"]
        return _titled(line, match.end(), Heading(form, number=number, word=match["word"]))
    first = WORD.match(line)
    if not first or not _may_open(fold(first[0])):
        return None
    tokens = list(islice(WORD.finditer(line), _LABEL_WORDS))
    return _worded(line, tokens) or _section(line) or _bare(line, tokens)


def runs(numbers: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Group (line, number) pairs into lists of lines whose numbers rise by one or two."""
    found: list[list[int]] = []
    ending_in: dict[int, list[int]] = {}
    for place, number in numbers:
        run = ending_in.pop(number - 1, None) or ending_in.pop(number - 2, None)
        if run is None:
            found.append(run := [])
        run.append(place)
        ending_in[number] = run
    return found


@cache
def _unspaced() -> regex.Pattern[str]:
    return regex.compile(
        "|".join(
            f"(?<{form}>{table[f'{form}_pattern']})"
            for table in LANGUAGES.values()
            for form in ("chapter", "part")
            if f"{form}_pattern" in table
        )
    )


@cache
def _divisions() -> dict[str, list[tuple[Form, str]]]:
    found: dict[str, list[tuple[Form, str]]] = {}
    forms: tuple[Form, ...] = ("chapter", "part")
    for language in LANGUAGES:
        for form in forms:
            for word in words(form, language):
                found.setdefault(word, []).append((form, language))
    return found


@cache
def _first_words() -> frozenset[str]:
    sections = {section.split()[0] for section in words("section")}
    return frozenset({*_divisions(), *words("joiner"), *sections})


def _may_open(word: str) -> bool:
    """Return whether a heading can start with this word, which quickly rules out most lines."""
    return (
        word in _first_words()
        or is_number_word(word, None)
        or _value(word) is not None
        or _HAN_NUMBER.fullmatch(word) is not None
    )


def _value(word: str) -> int | None:
    if match := _DIGITS.fullmatch(word):
        return int(match[1])
    return roman_value(word) if _ROMAN.fullmatch(word) else None


def _number(folded: list[str], language: str) -> int | str | None:
    core = [word for word in folded if word not in words("joiner", language)]
    if not core or core[-1] != folded[-1]:
        return None
    if len(core) == 1 and (value := _value(core[0])) is not None:
        return value
    return " ".join(core) if all(is_number_word(word, language) for word in core) else None


def _worded(line: str, tokens: list[regex.Match[str]]) -> Heading | None:
    """Parse a heading made of a word and a number, such as "Chapter Twenty-One" or "2. fejezet"."""
    folded = [fold(token[0]) for token in tokens]
    for at, word in enumerate(folded):
        for form, language in _divisions().get(word, ()):
            for end in [at + 1] if at else range(len(tokens), 1, -1):
                number = _number(folded[:at] or folded[1:end], language)
                gaps = (line[a.end() : b.start()] for a, b in pairwise(tokens[:end]))
                if number is not None and all(map(_BETWEEN_WORDS.fullmatch, gaps)):
                    return _titled(line, tokens[end - 1].end(), Heading(form, "", number, word))
    return None


def _section(line: str) -> Heading | None:
    label, _, title = line.partition(": ")
    if fold(label) in words("section") and label[-1] not in "?!," and not _PROSE.search(title):
        return Heading("section", title, fold(label))
    return None


def _bare(line: str, tokens: list[regex.Match[str]]) -> Heading | None:
    first = fold(tokens[0][0])
    if first.isdecimal() or _ROMAN.fullmatch(first):
        form: Form = "digits" if first.isdecimal() else "roman"
        heading = _titled(line, tokens[0].end(), Heading(form, number=_value(first)))
        return heading if heading and heading.number is not None else None
    if _HAN_NUMBER.fullmatch(first):
        return _titled(line, tokens[0].end(), Heading("spelled", number=first, word="zh"))
    if tokens[-1].end() == len(line) and "," not in line:
        folded = fold(line).split()
        for language in LANGUAGES:
            if isinstance(number := _number(folded, language), str):
                return Heading("spelled", number=number, doubtful=len(folded) > 2)
    return None


def _titled(line: str, end: int, heading: Heading) -> Heading | None:
    """Return `heading` with `line[end:]` as its title, or None if the line is ordinary prose."""
    if separator := _SEPARATOR.match(line, end):
        title = line[separator.end() :]
        is_long = len(title) > _LONGEST_TITLE and not title.isupper()
        is_list_item = heading.is_bare and bool(title) and not is_title(title.lstrip("\"“«„‘'¿¡"))
        is_sentences = is_long and heading.form == "part" and ends_sentence(title)
        return replace(heading, title=title, doubtful=is_list_item or is_sentences)
    title = line[end:].lstrip()
    if _PROSE.search(title) or not (line[end] == " " or line.startswith("第")):
        return None
    continues = title[0].islower() and not line.islower()
    if ends_sentence(title) and not (title[0].isupper() and is_title(title)):
        continues = continues or not title[0].isupper() or heading.form != "chapter"
    is_glued = line[end] != " " and (len(title) > 20 or "，" in title)
    doubtful = continues or is_glued or (heading.is_bare and not title.isupper())
    return replace(heading, title=title, doubtful=doubtful)
