import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from zbook.errors import UsageError
from zbook.pipeline.book import Book, Break, Chapter, Metadata, Paragraph
from zbook.pipeline.plan.planning import plan_book
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.speller import spoken_form
from zbook.voices.pace import chars_per_second

METADATA = Metadata("Title", None, "en")
FIVE_CHAPTERS = Book(METADATA, [Chapter(t, [Paragraph("Text.")]) for t in "ABCDE"], [])


def chunks(*paragraphs, limit):
    blocks = [Paragraph(p) if isinstance(p, str) else p for p in paragraphs]
    book = Book(METADATA, [Chapter("One", blocks)], [])
    return plan_book(book, chars_per_second=1, max_seconds=limit).chapters[0].chunks


def texts(*paragraphs, limit):
    return [chunk.text for chunk in chunks(*paragraphs, limit=limit)]


def test_chunks_stop_at_headings_and_scenes_and_keep_paragraph_breaks():
    planned = chunks(
        Paragraph("One", is_heading=True), "A.", Paragraph("B.", ends_scene=True), "C.", limit=99
    )
    assert [(c.text, c.spoken, c.seconds, c.break_after) for c in planned] == [
        ("One", "One", 3, Break.HEADING),
        ("A.\n\nB.", "A.\n\nB.", 6, Break.SCENE),
        ("C.", "C.", 2, Break.CHAPTER),
    ]


def test_a_paragraph_end_is_preferred_to_a_fuller_chunk():
    first, second = "It was late. We went home.", "She slept. The fire burned down to ash."
    planned = chunks(first, second, limit=45)
    assert [c.text for c in planned] == [first, second]
    assert planned[0].break_after == Break.PARAGRAPH


def test_no_tiny_chunk_is_left_over():
    planned = chunks(" ".join(["The sun came up."] * 11), limit=170)
    assert sorted(chunk.text.count(".") for chunk in planned) == [5, 6]
    assert planned[0].break_after == Break.CHUNK
    assert min(map(len, texts(" ".join(["The sun came up."] * 10), "Yes.", limit=170))) > 60


def test_a_long_sentence_is_cut_at_a_clause_then_a_word_then_a_grapheme():
    assert texts("When it rains, we stay in the old house", limit=30) == [
        "When it rains,",
        "we stay in the old house",
    ]
    assert texts("we all met Mr. Pellow today", limit=19) == ["we all met", "Mr. Pellow today"]
    assert texts("कि" * 12, limit=13) == ["कि" * 6] * 2


def test_a_run_of_initials_keeps_to_the_limit():
    assert max(map(len, texts(" ".join(["A."] * 99), limit=40))) <= 40


def test_a_row_of_symbols_longer_than_a_chunk_is_kept_but_not_spoken():
    text = "Wait" + "." * 500 + " now"
    planned = chunks(text, limit=40)
    assert "".join(c.text for c in planned).replace(" ", "") == text.replace(" ", "")
    assert "".join(c.spoken for c in planned).replace(" ", "") == "Waitnow"


def test_the_spoken_form_decides_the_length():
    planned = chunks("He had 77 hens. She had 77.", limit=30)
    assert [(c.text, c.spoken, c.seconds) for c in planned] == [
        ("He had 77 hens.", "He had seventy-seven hens.", 26),
        ("She had 77.", "She had seventy-seven.", 22),
    ]


TOKENS = [*" ,.!?“”—(。♭字", ". ", " Mr. Lee ", "The ", "word ", "कि", "👩‍👩‍👧", "x" * 70, "." * 70]
TOKENS += [" No. 7 ", "$5 million", "1987", "7" * 20, " Henry VIII ", "9:05", "½", "–"]
PARAGRAPHS = st.builds(
    Paragraph,
    st.lists(st.sampled_from(TOKENS) | st.text(max_size=5), max_size=60).map(
        lambda tokens: " ".join("".join([*tokens, "z"]).split())
    ),
    st.booleans(),
    st.booleans(),
)


@example([Paragraph("0000 Mr. Lee ,,z")], 10)
@given(st.lists(PARAGRAPHS, min_size=1, max_size=5), st.integers(10, 200))
def test_chunks_hold_every_character_once_and_in_order(paragraphs, limit):
    planned = chunks(*paragraphs, limit=limit)
    rest = "\n\n".join(paragraph.text for paragraph in paragraphs)
    for chunk in planned:
        assert rest.startswith(chunk.text)
        rest = rest.removeprefix(chunk.text)
        if chunk.text:  # A long reading can have more chunks than written characters.
            assert (chunk.break_after == Break.CHUNK) == (rest != "" and rest[0] != "\n")
        rest = rest.lstrip()
        assert chunk.seconds == len(chunk.spoken) <= limit
        assert has_words(chunk.spoken)
        assert not chunk.text.endswith(" Mr.")
    assert rest == ""
    said = "".join(spoken_form(paragraph, "en").spoken for paragraph in paragraphs)
    heard = "".join(chunk.spoken for chunk in planned)
    assert list(filter(has_words, heard)) == list(filter(has_words, said))


@pytest.mark.parametrize("unit", ["No. 7", "$5 million", "Henry VIII", "St. Paul", "12 km"])
@pytest.mark.parametrize("limit", range(22, 40, 3))
def test_no_cut_falls_inside_what_is_read_as_one(unit, limit):
    planned = texts(" ".join([f"so {unit} it"] * 9), limit=limit)
    assert sum(text.count(unit) for text in planned) == 9


def test_selected_chapters_keep_their_numbers_and_order():
    plan = plan_book(FIVE_CHAPTERS, chars_per_second=15, chapters="5, 1-2,2")
    assert [(c.number, c.title) for c in plan.chapters] == [(1, "A"), (2, "B"), (5, "E")]


@pytest.mark.parametrize("chapters", ["", "0", "6", "3-1", "1-999999999", "one", "1,,2", "-1"])
def test_a_bad_selection_is_refused(chapters):
    with pytest.raises(UsageError, match="--chapters"):
        plan_book(FIVE_CHAPTERS, chars_per_second=15, chapters=chapters)


@pytest.mark.parametrize("seconds", [0, -1, 0.1, float("nan"), float("inf")])
def test_a_useless_limit_is_refused(seconds):
    with pytest.raises(UsageError, match="--max-seconds"):
        plan_book(FIVE_CHAPTERS, chars_per_second=15, max_seconds=seconds)


def test_pace_follows_the_primary_language():
    assert chars_per_second("ZH_tw") == chars_per_second("zh") < chars_per_second("en-GB") / 2
    assert 10 < chars_per_second("tlh") < 20


def test_no_chunk_crosses_a_change_of_voice_or_a_pause():
    planned = chunks(
        "A.",
        Paragraph("B.", pause_ms=0),
        "C.",
        Paragraph("D.", voice="ann"),
        Paragraph("E.", voice="ann", pause_ms=900),
        limit=99,
    )
    assert [(c.text, c.voice, c.pause_ms, c.break_after) for c in planned] == [
        ("A.\n\nB.", None, 0, Break.PARAGRAPH),
        ("C.", None, None, Break.PARAGRAPH),
        ("D.\n\nE.", "ann", 900, Break.CHAPTER),
    ]


def test_each_voice_keeps_to_its_own_limit_and_a_pause_comes_once():
    text = " ".join(["The sun came up."] * 4)
    chapter = Chapter("One", [Paragraph(text), Paragraph(text, voice="ann", pause_ms=5)])
    limits = {None: 500, "ann": 20}
    book = Book(METADATA, [chapter], [])
    plan = plan_book(book, chars_per_second=1, max_seconds=40, longest=limits.get)
    assert [(c.voice, c.seconds, c.pause_ms) for c in plan.chapters[0].chunks] == [
        *[(None, 33, None)] * 2,
        *[("ann", 16, None)] * 3,
        ("ann", 16, 5),
    ]
