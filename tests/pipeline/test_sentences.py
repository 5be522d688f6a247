from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zbook.pipeline.sentences import has_words, sentence_starts


def sentences(text, language="en"):
    return [text[a:b].strip() for a, b in pairwise([*sentence_starts(text, language), len(text)])]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en-US", "Mr. Lee met Dr. J. Ray at St. Paul’s. |It cost $1.50 in all. |“Why?” he said."),
        ("en", "“Go home. |It is late.” |(She went.) |So did I. |It rained."),
        ("en", "He left\u00a0.\u00a0.\u00a0. and came back. |It rained."),
        ("en", "He played in B♭ major. |The ȸ sign ∯ fell. |Then he left."),
        ("en", f"It was shown.{list(range(1, 40))} and so on. |The end."),
        ("en", "One paragraph.\n\n|Another one."),
        ("de", "Am 3. Mai kam er. |»Wo warst du?« |Sie schwieg."),
        ("fr", "« Où est M. Fogg ? » |Il est parti."),
        ("es", "Llegó tarde. |¿Por qué? |— No sé."),
        ("pt-BR", "O Sr. Silva chegou. |Ele saiu."),
        ("ru", "Это написал А. С. Пушкин. |Все знают."),
        ("zh", "天亮了。|“还能上船吗？”|他问。"),
        ("ja-jp", "朝だ。|「行こう。」|雨が降る。"),
        ("bn", "সে এল। |আমি গেলাম।"),
    ],
)
def test_sentences_are_found(language, marked):
    assert sentences(marked.replace("|", ""), language) == [s.strip() for s in marked.split("|")]


def test_a_long_line_is_split_throughout():
    sentence = "Gen. Lee went to St. Ives by sea."
    assert sentences(" ".join([sentence] * 300)) == [sentence] * 300


@given(
    st.lists(st.sampled_from([*".!?“”()[]\\*\n ♭ȸ。", ". ", "A", "b", "1", "z.B", "Word"])),
    st.sampled_from(["en", "de", "ru", "sk", "ar", "ja", "kk", "xx"]),
)
def test_every_sentence_has_a_word(parts, language):
    text = "A" + "".join(parts)
    assert sentence_starts(text, language)[0] == 0
    assert all(map(has_words, sentences(text, language)))
