"""Finds the narrator's words within a speech where no quotation mark sets them apart: "dit-il"."""

from collections.abc import Iterator

import regex

from zbook.pipeline.sentences import follows_title

Span = tuple[int, int]

_DASH = regex.compile(r"(?<=[\s\p{Term}…])(?:[—–―]|--?+)|(?:[—–―]|--?+)(?=[\s\p{Term}])")
_AFTER_PUNCTUATION = regex.compile(r"(?<=[\p{Term}…][»”\"]? ?)")
_AFTER_SENTENCE = regex.compile(r"(?<=[\p{STerm}…][»”\"]? )")
_SMALL_LETTER = regex.compile(r" ?\p{Ll}")
_HUGS_SMALL_LETTER = regex.compile(r"(?<= )\p{Pd}{1,2}\p{Ll}")
_TRAILING_PUNCTUATION = regex.compile(r"\p{Term}*")
# These languages write a dash for "is", so an insertion needs punctuation before it and a verb.
_DASH_FOR_IS = {"ru", "uk", "be"}
_SLAVIC_VERB = regex.compile(
    r" ?(?:[\p{L}-]{1,30}+,? ){0,3}?\p{L}{2,30}(?:[лвў][аио]?(?:с[ья])?|[еи]т|[аяу]ю|є|же|[её]с)\b"
)

_FRENCH_VERBS = (
    "dit|dis|dirent|disait|disaient|fit|fis|répond(?:it|is|ait|irent)?|repri[ts]|reprend|"
    "repartit|poursui(?:vi)?t|interrompit|intervint|conclut|gémit|rugit|"
    "(?:demand|écri|cri|exclam|ajout|murmur|répliqu|ripost|répét|pens|song|soupir|continu|déclar|"
    "hurl|chuchot|souffl|grommel|observ|expliqu|insist|lanc|lanç)(?:a|ai|ait|èrent|e(?=-t-))"
)
_FRENCH_INCISE = regex.compile(
    rf"""(?<=[,!?…]\ |\.\.\.\ )(?:(?:se|me|lui|leur|nous)\ |[sm]['’])?
    (?:(?:{_FRENCH_VERBS})(?=-(?:t-)?(?:ils?|elles?|on|je)\b|\ (?!qu[e'’]|à\b|de\b))
      |\p{{Ll}}{{3,20}}(?<!r)a(?=-t-(?:il|elle)\b|\ \p{{Lu}}))""",
    regex.VERBOSE,
)
_NORDIC_INCISE = regex.compile(
    r"(?<=[,!?…] )(?:sa|sade|säger|svarade|frågade|ropade|viskade|sier|svarte|spurte|ropte|hvisket"
    r"|sagde|siger|svarede|spurgte|råbte|hviskede|(?:\p{L}{1,20} )?(?:sanoi|kysyi|vastasi|huusi))\b"
)
# In these languages, only a comma and a verb of saying mark the narrator's words.
_INCISES = {"fr": _FRENCH_INCISE} | dict.fromkeys(
    ("sv", "no", "nb", "nn", "da", "fi"), _NORDIC_INCISE
)
_INCISE_END = regex.compile(
    r"(?:[.;:!?…]|,(?! (?:qui|dont|(?:tout )?en \p{L}+ant|d['’]une?|après avoir|non sans) ))(?= |$)"
)


def without_insertions(
    text: str, speech: Span, language: str, *, is_quoted: bool = True
) -> Iterator[Span]:
    start, end = speech
    if language == "fr" or (language in _INCISES and not is_quoted):
        insertions = _incises(text, start, end, _INCISES[language])
    elif not is_quoted or language in {*_DASH_FOR_IS, "es"}:
        insertions = _between_dashes(text, start, end, language, is_quoted)
    else:
        insertions = iter(())
    for begin, stop in insertions:
        yield start, begin
        start = stop
    if start < end:
        yield start, end


def _incises(text: str, start: int, end: int, pattern: regex.Pattern[str]) -> Iterator[Span]:
    while incise := pattern.search(text, start, end):
        stops = (stop.end() for stop in _INCISE_END.finditer(text, incise.end(), end))
        start = next((at for at in stops if not follows_title(text, at)), end)
        yield incise.start(), start


def _between_dashes(
    text: str, start: int, end: int, language: str, is_quoted: bool
) -> Iterator[Span]:
    begin = None
    for dash in _DASH.finditer(text, start + 2, end):
        if begin is None:
            if _starts_insertion(text, dash, language, is_quoted):
                begin = dash.start()
        elif _HUGS_SMALL_LETTER.match(text, dash.start()):
            # An insertion starts here, so the dash before began another speaker's turn.
            begin = dash.start()
        elif language not in _DASH_FOR_IS or _AFTER_PUNCTUATION.match(text, dash.start()):
            # In "—dijo—, y", the dash and the comma end the narrator's words.
            trailing = _TRAILING_PUNCTUATION.match(text, dash.end(), end)
            hugs_insertion = trailing and not text[dash.start() - 1].isspace()
            yield begin, trailing.end() if trailing and hugs_insertion else dash.start()
            begin = None
    if begin is not None:
        yield begin, end


def _starts_insertion(text: str, dash: regex.Match[str], language: str, is_quoted: bool) -> bool:
    if not _SMALL_LETTER.match(text, dash.end()):
        if is_quoted or not _AFTER_SENTENCE.match(text, dash.start()):
            return False
    elif language not in _DASH_FOR_IS:
        return text[dash.start() - 1].isspace()
    return language not in _DASH_FOR_IS or bool(
        _AFTER_PUNCTUATION.match(text, dash.start()) and _SLAVIC_VERB.match(text, dash.end())
    )
