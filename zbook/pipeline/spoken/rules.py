"""Builds a language's rules. Each has a pattern for written text and a function that says it."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import regex
from regex import Match

from zbook.pipeline.sentences import roman_value
from zbook.pipeline.spoken.language import Language
from zbook.pipeline.spoken.numbers import Numbers

_FIELD = regex.compile(r"\{(\d)(?::([\w-]+))?\}")
_ONLY_WORDS = regex.compile(r"[\p{L}\p{M} '’-]+")
_ENDS_SENTENCE = regex.compile(r"""["'’”»)]{0,3}(?:$| ["'‘“«(]?\p{Lu})""")
_KITTEN_SPANS = {
    "time": r"(?<!\d:)(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?!:?\d)",
    "fraction": r"(?<!/)(?:1/[2-9]|2/[3579]|3/[4578]|5/[68]|7/8)(?!/?\d)",
}


class Rule(NamedTuple):
    pattern: str
    say: Callable[[Match[str]], str | None]
    """Returns the words, or None to leave the text to the rules that follow."""
    binds: bool = False


class Rules:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.numbers = numbers = Numbers(language)
        self._units = {written.casefold(): said for written, said in language.units.items()}
        self._minus = language.minus or numbers.spell(-1).replace(numbers.spell(1), "").strip()
        currencies = [unit for unit in language.units if regex.search(r"\p{Sc}", unit)]
        self._words = language.words | {
            "number": numbers.pattern,
            "unit": _any_of(language.units),
            "currency": _any_of(currencies),
            "month": _any_of(language.months.split(",")) if language.months else "(?!)",
        }

    def expand(self, pattern: str) -> str:
        """Replace each @name@ in a pattern with the language's word list of that name."""
        return regex.sub(
            r"@(\w+)@", lambda name: f"(?:{self.expand(self._words.get(name[1], '(?!)'))})", pattern
        )

    def for_numbers(self) -> Iterator[Rule]:
        language, numbers = self.language, self.numbers
        yield from self._templates(language.patterns)
        if language.date:
            day, month = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
            yield Rule(rf"(\d{{4}})-{month}-{day}(?!-?\d)", partial(self._date, (3, 2, 1)))
            yield Rule(rf"{day}[./]{month}[./](\d{{4}})(?!\d)", partial(self._date, (1, 2, 3)))
        for kind in language.kitten:
            yield Rule(_KITTEN_SPANS[kind], self._ask_kitten)
        yield Rule(r"[¼-¾⅐-⅞]", self._vulgar_fraction)
        yield Rule(r"(?<!\d:)([01]?\d|2[0-3]):([0-5]\d)(?!:?\d)", self._time)
        if language.space:
            # Without the comma, verse 20:5 would sound like twenty-five.
            yield Rule(r"(\d{1,3}):(?=\d)", lambda m: f"{numbers.cardinal(m[1])}, ", binds=True)
        yield Rule(
            r"(?<unit>@currency@) ?(?<n>@number@)(?:[-–](?<upto>@number@))?"
            r"(?: (?<scale>@scale@)\b|(?<short>bn|[mMkKB])\b)?(?: @money_name@\b)?",
            self._amount,
        )
        yield Rule(
            r"(?<n>@number@)(?: (?<scale>@scale@)(?= @currency@))? ?(?<unit>@unit@)"
            r"(?!(?<=\p{L})[\p{Latin}\p{Cyrillic}\p{M}\d'’/²³-])(?:(?<=\p{L})\.(?= \p{Ll}|[,;]))?",
            self._amount,
        )
        if language.to:
            to = language.space + language.to + language.space
            yield Rule(r"(?<=\d)–(?=@currency@?\d)", lambda _: to, binds=True)
        if self._minus:
            minus = self._minus + language.space
            yield Rule(r"(?<!\w)(?:−|(?<=[\p{L},] |\()-)(?=@currency@?\d)", lambda _: minus, True)
        yield Rule(r"\d{1,3}\.\d\d?(?:\.\d{1,4}){1,8}(?!\d)", self._dotted)
        yield Rule(r"@number@(?= @scale@\b)", lambda m: numbers.cardinal(m[0]), binds=True)
        plain = numbers.year if language.has_years else numbers.cardinal
        yield Rule("@number@", lambda m: plain(m[0]))

    def for_numerals(self, in_heading: bool) -> Iterator[Rule]:
        language = self.language
        yield from self._templates(language.patterns)
        if in_heading:
            yield self._template(r"(?<=^\W{0,3})(@roman@)(?=\W{0,3}$)", "{1}")
            yield self._template(r"(?<=^\W{0,3})(?![LC]\b)(@roman@)(?=@after_numeral@)", "{1}")
            labelled = r"(?<=(?:^|[^\w ] ?|[\dIVX] )@label@ )(?!(?<=@appendix@ )[LC]\b)"
            yield self._template(labelled + r"(@roman@)(?!['’])", "{1}")
            yield self._template(
                r"(?<=^\W{0,3}@heading_label@ )(@roman@)(?=@after_numeral@|$)", "{1}"
            )
            yield self._template(r"(?<=^\W{0,3})(?!@numeral_like@\b)(@roman@)(?= )", "{1}")
        yield self._template(r"(?<=\b@label@ )(?!@pronoun@\b|[LC]\b)(@roman@)(?!['’]\w\w)", "{1}")
        yield self._template(r"(?<=\b(?=\p{Lu})@label@ )(I)(?=@after_first@)", "{1}")
        numeral = r"(?![LC]\b|@pronoun@\b(?!@after_first@))(@roman@)"
        feminine = language.regnal_feminine or language.regnal
        for titles, names, words in (
            ("@queen@", "@queen_name@", feminine),
            ("@king@", "@king_name@", language.regnal),
        ):
            named = rf"(?<=\b(?i:{titles}) @name@(?: @name@)? )"
            known = rf"(?<=\b(?=\p{{Lu}})(?i:{names}) )(?![IVX]\. (?!@common@\b)\p{{Lu}})"
            for before in named, known:
                word_like = r"(?!@numeral_word@ \p{L})" if in_heading else ""
                pattern = before + word_like + numeral + "@ordinal_dot@?"
                yield self._template(pattern, words or "{1}")
        if not in_heading:
            yield from self._templates(language.prose_patterns)

    def for_abbreviations(self, in_heading: bool) -> Iterator[Rule]:
        language = self.language
        yield from self._templates(language.patterns)
        for table, ahead in (
            (language.titles, r"(?:(?<=\.) ?| )(?=[_*]?\p{Lu}|@particle@)"),
            (
                language.before_number,
                r"(?<!@answer@ (?i:no)\.)(?!(?<=(?i:no)\.) \d+ @counted@) ?(?=\d)",
            ),
        ):
            said = {_key(written): words + " " for written, words in table.items()}
            pattern = f"({_any_of(_with_capitals(table))}){ahead}"
            yield Rule(pattern, partial(_look_up, said), binds=True)
        said = {_key(written): words for written, words in language.abbreviations.items()}
        pattern = rf"({_any_of(_with_capitals(language.abbreviations))})(?!\w)"
        yield Rule(pattern, partial(_abbreviation, said, in_heading))

    def abbreviation_starts(self) -> str:
        language = self.language
        written = _with_capitals(language.titles | language.before_number | language.abbreviations)
        return _any_of({regex.split(r"(?<=.)\W", entry)[0] for entry in written}) + "|@marker@"

    def _templates(self, patterns: list[list[str]]) -> Iterator[Rule]:
        return (self._template(*pair) for pair in patterns)

    def _template(self, pattern: str, words: str) -> Rule:
        return Rule(pattern, lambda m: self._fill(words, m.groups("")), binds=words.endswith(" "))

    def _fill(self, template: str, groups: tuple[Any, ...]) -> str:
        return _FIELD.sub(lambda f: self._field(groups[int(f[1]) - 1], f[2]), template)

    def _field(self, written: str, style: str | None) -> str:
        numbers = self.numbers
        if style == "text" or not written:
            return written
        if style == "letters":
            # Set apart, an "A" would be read as the article.
            return "-".join(filter(str.isalpha, written.upper()))
        if written.isalpha():
            written = str(roman_value(written))
        if style is None:
            return numbers.cardinal(written)
        if style == "year":
            return numbers.year(written)
        if style == "digits":
            return numbers.digits(written)
        if style == "decade":
            return regex.sub("y$", "ie", numbers.year(written))
        value = int(numbers.split(written)[0][-18:])
        if style == "month":
            return self.language.months.split(",")[value - 1]
        if style == "first-only":
            style = "ordinal-masculine" if value == 1 else "numbering"
        if style == "ordinal-to-ten":
            style = "ordinal-masculine" if value <= 10 else "numbering"
        return numbers.spell(value, style)

    def _date(self, order: tuple[int, ...], match: Match[str]) -> str:
        return self._fill(self.language.date, tuple(str(int(match[group])) for group in order))

    def _time(self, match: Match[str]) -> str:
        hour = self.numbers.spell(int(match[1]))
        return f"{hour} {self.numbers.cardinal(match[2])}"

    def _dotted(self, match: Match[str]) -> str:
        dot = self.language.dot or self.language.point
        return f" {dot} ".join(map(self.numbers.cardinal, match[0].split(".")))

    def _vulgar_fraction(self, match: Match[str]) -> str:
        top, bottom = unicodedata.normalize("NFKC", match[0]).split("⁄")
        said = "fraction" in self.language.kitten and _kitten(self.language.code, f"{top}/{bottom}")
        return said or f"{self.numbers.cardinal(top)}/{self.numbers.cardinal(bottom)}"

    def _ask_kitten(self, match: Match[str]) -> str | None:
        return _kitten(self.language.code, match[0])

    def _amount(self, match: Match[str]) -> str:
        language, numbers, parts = self.language, self.numbers, match.groupdict()
        forms = self._units.get(match["unit"].casefold(), match["unit"])
        short = (parts.get("short") or "").replace("B", "bn").lower()
        scale = match["scale"] or language.words.get(short, short)
        if scale or parts.get("upto"):
            ends = [numbers.cardinal(end) for end in (match["n"], parts.get("upto")) if end]
            words = f"{f' {language.to} '.join(ends)} {scale}".strip()
            return self._with_unit(words, forms.split("|")[-1])
        whole, _, fraction = numbers.split(match["n"])
        if len(fraction) == 2 and (cents := language.cents.get(match["unit"][-1])):
            major, minor = self._count(whole, forms), self._count(str(int(fraction)), cents)
            if not int(fraction):
                return major
            return f"{major} {language.words['and']} {minor}" if whole != "0" else minor
        return self._count(match["n"], forms)

    def _count(self, written: str, forms: str) -> str:
        """Spell a number and its unit, whose `forms` are "singular|for 2 to 4|plural", or fewer."""
        whole, _, fraction = self.numbers.split(written)
        choices, last = forms.split("|"), int(whole[-2:])
        ending = 0 if 10 < last < 20 else last % 10
        is_one = len(whole) == 1 and last == 1 and not fraction
        if is_one or (self.language.singular_after_tens and ending == 1 and not fraction):
            form = choices[0]
        else:
            form = choices[1] if len(choices) > 2 and (fraction or 1 < ending < 5) else choices[-1]
        words = (is_one and self.language.one) or self.numbers.cardinal(written)
        return self._with_unit(words, form)

    def _with_unit(self, words: str, form: str) -> str:
        return form.format(words) if "{}" in form else words + self.language.space + form


def _any_of(literals: Iterable[str]) -> str:
    longest_first = sorted(literals, key=lambda literal: (-len(literal), literal))
    return "|".join(regex.escape(s).replace(r".\ ", r". ?") for s in longest_first) or "(?!)"


def _with_capitals(written: Iterable[str]) -> set[str]:
    """Return abbreviations plus, for those with a full stop, their capitals. A bare MS differs."""
    return {*written, *(entry.upper() for entry in written if "." in entry and len(entry) > 2)}


def _key(written: str) -> str:
    return written.casefold().replace(" ", "")


def _look_up(said: dict[str, str], match: Match[str]) -> str | None:
    return said.get(_key(match[1]))


def _abbreviation(said: dict[str, str], in_heading: bool, match: Match[str]) -> str | None:
    """Return the abbreviation's words, with a full stop only if it also ends the sentence."""
    words = _look_up(said, match)
    if words and (in_heading or not _ENDS_SENTENCE.match(match.string, match.end())):
        return words.removesuffix(".")
    return words


@cache
def _kitten(language: str, span: str) -> str | None:
    """Spell out `span` with the slow kitten_text_processing library, or return None."""
    from kitten_text_processing import normalize_text

    words = normalize_text(span, locale=language)
    return words if _ONLY_WORDS.fullmatch(words) else None
