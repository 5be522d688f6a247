"""Parses and spells out numbers in one language."""

import re
from functools import lru_cache

from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from zbook.pipeline.spoken.language import Language

_LONGEST_WHOLE_DIGITS = 15
_YEARS = range(1100, 2100)


class Numbers:
    """Spells out numbers. A language that has no rules for them raises ValueError."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._engine = _engine(language)
        self.spell = lru_cache(maxsize=20_000)(self._spell)
        has_point = language.decimal_mark == "."
        mark = "[.．٫]" if has_point else ","
        group = "[,'’٬\u00a0\u202f\u2009]" if has_point else "[.'’ \u00a0\u202f\u2009]"
        lakhs = r"|\d\d?(?:,\d\d){1,6},\d{3}(?!\d)" if has_point else ""
        # Where a space rarely marks thousands, "12 300" may be two numbers but "12 000" cannot.
        spaced = r"(?!0)(?=\d\d? \d{3} \d{3}\b|(?:\d{1,3} ){1,4}0\d\d\b)\d{1,3}(?: \d{3}\b){1,9}"
        whole = rf"(?!0)\d{{1,3}}(?:{group}\d{{3}}(?!\d)){{1,9}}{lakhs}|{spaced}|\d+"
        # A full stop that cannot mark thousands is a decimal point in every language.
        fraction = rf"(?:{mark}|\.)"
        self.pattern = rf"(?>(?:{whole})(?:(?<!\d,\d{{1,2}}(?=,)){fraction}\d++(?!,\d))?)"
        self._parts = re.compile(rf"({whole})(?:(\D)(\d+))?")

    def split(self, written: str) -> tuple[str, str, str]:
        """Split a number such as "1,234.5" into ("1234", ".", "5"), by the language's marks."""
        match = self._parts.fullmatch(written)
        whole, mark, fraction = match.groups("") if match else (written, "", "")
        return re.sub(r"\D", "", whole), mark, fraction

    def cardinal(self, written: str) -> str:
        whole, mark, fraction = self.split(written)
        is_code = len(whole) > _LONGEST_WHOLE_DIGITS or int(whole[0]) == 0
        words = self.digits(whole) if is_code else self.spell(int(whole))
        if not fraction:
            return words
        language = self._language
        point = (mark == "." and language.dot) or language.point or mark
        # Where the mark is a comma, two places are said as one number.
        is_pair = mark == "," and len(fraction) == 2
        places = self.cardinal(fraction) if is_pair else self.digits(fraction)
        return language.space.join([words, point, places])

    def year(self, written: str) -> str:
        """Spell a number as a year if it looks like one, and otherwise as a cardinal."""
        if len(written) == 4 and written.isdecimal() and int(written) in _YEARS:
            return self.spell(int(written), "numbering-year")
        return self.cardinal(written)

    def digits(self, written: str) -> str:
        return self._language.space.join(self.spell(int(d)) for d in written if d.isdecimal())

    def _spell(self, value: int, style: str = "numbering") -> str:
        """Spell a number by the CLDR rule set `style`, or by a plainer one if that fails."""
        if value == 0 and self._language.zero:
            return self._language.zero
        for name in style, "numbering", "cardinal", "cardinal-masculine":
            try:
                words = "".join(self._engine.iter_format_number(value, f"spellout-{name}"))
            except RbnfError, RecursionError:
                continue
            words = " ".join(re.sub("[\u00ad\u200b]", "", words).split())
            words = words.replace("〇", self._language.zero or "〇")
            if words and not re.search(r"[\d#=←→]", words):
                return words
        return self.digits(str(value)) if value > 9 else str(value)


def _engine(language: Language) -> RbnfEngine:
    if not language.number_rules:
        if language.rbnf not in RbnfEngine.get_supported_languages():
            raise ValueError(f"no number rules for {language.code}")
        return RbnfEngine.for_language(language.rbnf)
    engine, value = RbnfEngine(language.code), -1
    for rule in language.number_rules.split(";"):
        start, _, words = rule.rpartition(":")
        value = int(start) if start else value + 1
        engine.add_rule(str(value), f"{words.strip()};", "spellout-numbering")
    return engine
