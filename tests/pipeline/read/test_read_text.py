import textwrap
from pathlib import Path

import pytest

from zbook.errors import UsageError, ZbookError
from zbook.pipeline.read.plain.headings import is_heading
from zbook.pipeline.read.read_book import read_book

STORY = (Path(__file__).parents[3] / "examples" / "source" / "story.txt").read_text("utf-8")
STORY = STORY.replace("# ", "Chapter 1: ")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", language="en"):
        path = tmp_path / "My Book.txt"
        path.write_bytes(text.encode(encoding))
        return read_book(path, language)

    return read


def outline(book):
    return [(c.title, [p.text for p in c.paragraphs]) for c in book.chapters]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encoding_and_line_ends_change_nothing(read, encoding, line_end):
    book = read(STORY.replace("\n", line_end), encoding)
    assert len(book.chapters) == 3
    assert book == read(STORY)


@pytest.mark.parametrize("width", [30, 50, 72, 100, 130])
def test_wrapping_changes_nothing(read, width):
    wrapped = "\n\n".join(textwrap.fill(p, width) for p in STORY.split("\n\n"))
    assert read(wrapped) == read(STORY)


def test_one_paragraph_per_line_changes_nothing(read):
    assert read(STORY.replace("\n\n", "\n")) == read(STORY)


def test_indents_open_paragraphs_where_there_are_no_blank_lines(read):
    wrapped = "\n".join(textwrap.fill(p, 60, initial_indent="   ") for p in STORY.split("\n\n"))
    assert read(wrapped) == read(STORY)


def test_broken_words_are_mended_and_compounds_keep_their_hyphen(read):
    book = read(
        "The well was known for its hot choco-\nlate, and was therefore a very well-\nknown"
    )
    assert outline(book)[0][1] == [
        "The well was known for its hot chocolate, and was therefore a very well-known"
    ]


def test_unspaced_lines_join_without_a_space(read):
    assert outline(read("第一章 渡口\n\n天还没亮，老人就解\n开了缆绳。")) == [
        ("第一章 渡口", ["第一章 渡口", "天还没亮，老人就解开了缆绳。"])
    ]


@pytest.mark.parametrize(
    "line", ["CHAPTER IV.", "chapter 12", "Chapter Twenty-One: Home", "Kapitel 2 Der Weg"]
)
def test_headings(line):
    assert is_heading(line)


@pytest.mark.parametrize(
    "line", ["Chapter 3 was dull.", "Chapter and verse", "Chapter 2, he said.", "Chapter did"]
)
def test_prose_is_no_heading(line):
    assert not is_heading(line)


def test_ornaments_end_a_scene_but_a_silent_remark_does_not(read):
    book = read("One.\n\n* * *\n\nTwo.\n\n“…”\n\nThree.\n\n~\n\nFour.")
    assert [p.ends_scene for p in book.chapters[0].paragraphs] == [True, False, True, False]
    assert [skipped.chars for skipped in book.skipped] == [9]


def test_gutenberg_header_and_licence_are_skipped(read):
    book = read(
        "Title: Tides\n\nAuthor: Ann Lee\n\n*** START OF THE PROJECT GUTENBERG EBOOK TIDES ***\n"
        "The sea rose.\n*** END OF THE PROJECT GUTENBERG EBOOK TIDES ***\n\nChapter 1\n\nTerms."
    )
    assert outline(book) == [("Tides", ["The sea rose."])]
    assert book.metadata.author == "Ann Lee"
    assert len(book.skipped) == 2


@pytest.mark.parametrize(
    ("text", "language"),
    [("Der alte Fährmann band das Boot fest und ging müde nach Hause.", "de"), ("Hello.", "en")],
)
def test_the_language_is_detected(read, text, language):
    assert read(text, language=None).metadata.language == language


def test_a_language_must_be_a_code(read):
    with pytest.raises(UsageError, match="--language"):
        read("Text.", language="German")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("book.epub", None, "does not exist"),
        ("", None, "directory"),
        ("book.txt", b"", "empty"),
        ("book.txt", b" \n***\n", "no text"),
        ("book.txt", bytes(range(256)) * 9, "not text"),
        ("book.epub", b"<html>Not found</html>", "damaged"),
        ("book.pdf", b"%PDF-1.7", "Convert"),
    ],
    ids=["missing", "folder", "empty", "wordless", "binary", "not an archive", "pdf"],
)
def test_bad_input_gets_one_line_with_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ZbookError) as refusal:
        read_book(tmp_path / name)
    [line] = str(refusal.value).replace(str(tmp_path), "").splitlines()
    assert cause in line
