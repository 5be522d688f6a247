import io
import random
import textwrap
import unicodedata
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from zbook.errors import ZbookError
from zbook.pipeline.book import Book, Chapter, Metadata, Paragraph
from zbook.pipeline.read.blocks import tidy
from zbook.pipeline.read.read_book import read_book
from zbook.pipeline.read.script import script_files
from zbook.pipeline.read.script.inline import escape

FRONT = "---\nzbook_script: 1\ntitle: Tides\nlanguage: en\n---\n"
BITS = [
    *"#*_\\`~<>[](){}!&;:-+=|.\"'^@/ ",
    *("1.", "2)", "<!--", "-->", "---", "===", "&amp;", "&#35;", "<b>", "~~", "](", "```", "* * *"),
    *("{pause: 2s}", "{silent}", "[voice: al]", "voice: al", "pause 2s", "[pause]", "<!—", "—>"),
    *(
        "word",
        "a",
        "7",
        " ",
        " ",
        " ",
        "é",
        "漢",
        "ह्\u200d",
        "\u200b",
        "\u202e",
        "😀",
        "“",
        "”",
        "→",
    ),
]


def write(book, path):
    for file, data in script_files(book, path).items():
        file.write_bytes(data)
    return path


def read(tmp_path, body, front=FRONT):
    (path := tmp_path / "book.md").write_text(front + body, encoding="utf-8")
    return read_book(path)


def odd_text(rng):
    bits = rng.choices(BITS, k=rng.randrange(7))
    bits.insert(rng.randint(0, len(bits)), rng.choice(["x", "9", "voice: al"]))
    return tidy("".join(bits))


def odd_chapter(rng):
    paragraphs = [
        Paragraph(
            odd_text(rng),
            rng.random() < 0.3,
            rng.random() < 0.3,
            rng.choice([None, None, None, "kokoro:af_heart", "my voices/{a}.zonos"]),
            rng.choice([None, None, None, 0, 1, 1250, 59_999, 60_000]),
        )
        for _ in range(rng.randint(1, 6))
    ]
    return Chapter(rng.choice(["", "* * *", odd_text(rng), paragraphs[0].text]), paragraphs)


@pytest.mark.parametrize("seed", range(25))
def test_any_book_comes_back_the_same(tmp_path, seed):
    rng = random.Random(seed)
    texts = {name: odd_text(rng) for name in ("narrator", "series", "series_part", "publisher")}
    metadata = Metadata(
        odd_text(rng),
        rng.choice([None, odd_text(rng)]),
        rng.choice(["no", "pt-BR"]),
        rng.choice([None, rng.randbytes(40)]),
        description="\n\n".join(odd_text(rng) for _ in range(rng.randint(1, 3))),
        date=rng.choice(["1865", "1865-11", "1865-11-26"]),
        **texts,
    )
    book = Book(metadata, [odd_chapter(rng) for _ in range(25)], [])
    assert read_book(write(book, tmp_path / "a: #1.md")) == book


def test_a_previewer_shows_the_text_as_it_is():
    rng, parser = random.Random(0), MarkdownIt().enable("strikethrough")
    for text in (odd_text(rng) for _ in range(1500)):
        opening, inline, _ = parser.parse(escape(text))
        assert opening.type == "paragraph_open"
        assert [(child.type, child.content) for child in inline.children] == [("text", text)]


def test_ordinary_prose_needs_no_escapes():
    text = "“Tom & Co.” [Exit.] (A pause.) snake_case, 3 < 4, No. #1 - in 1865. Voice: low!"
    assert escape(text) == text


def test_a_very_long_paragraph_comes_back_the_same(tmp_path):
    paragraphs = [Paragraph("a" + unit * 1500) for unit in ("*\\", "漢*", "&amp;", " [pause]")]
    book = Book(Metadata("T", None, "en"), [Chapter("T", paragraphs)], [])
    assert read_book(write(book, tmp_path / "book.md")) == book


def test_every_shared_epub_comes_back_the_same(shared, tmp_path):
    epubs = sorted((shared / "books").glob("*.epub"), key=lambda path: path.stat().st_size)
    assert len(epubs) > 1
    for epub in epubs[:-1]:
        book = read_book(epub)
        assert read_book(write(book, tmp_path / "book.md")) == replace(book, skipped=[]), epub.name


EDITED = """
Before any chapter, with *emphasis*, <b>bold</b> and a [link](x.html).

# One {voice: "kokoro:af_heart"}

All of this chapter is hers, up to the very end - 1. and no further than that, café.

{pause: 1.5s}

# Contents {silent}

<!-- Not this. -->

She said: *wait {Pause 500 ms} now* ~~never~~

{voice: bob.zonos}

A letter.

{voice: narrator}

…

Back again.

* * *

## Later

The end.

{pause: 2s}

{pause: 3s}
"""
HEARD = [
    Chapter("Tides", [Paragraph("Before any chapter, with emphasis, bold and a link.")]),
    Chapter(
        "One",
        [
            Paragraph("One", is_heading=True, voice="kokoro:af_heart"),
            Paragraph(EDITED.splitlines()[5], voice="kokoro:af_heart", pause_ms=1500),
        ],
    ),
    Chapter(
        "Contents",
        [
            Paragraph("She said: wait", pause_ms=500),
            Paragraph("now"),
            Paragraph("A letter.", voice="bob.zonos"),
            Paragraph("Back again.", ends_scene=True),
            Paragraph("Later", is_heading=True),
            Paragraph("The end.", pause_ms=5000),
        ],
    ),
]


def wrapped(text):
    lines = text.splitlines()
    return "\n".join(n if n.startswith("#") else textwrap.fill(n, 18) for n in lines)


def smartened(text):
    text = text.replace('"k', "“k").replace('t"', "t”")
    return text.replace("---", "—").replace("--", "–")


def formatted(text):
    text = text.replace("* * *", "_" * 70).replace("*", "_").replace("af_", "af\\_")
    return text.replace("## Later", "Later\n-----").replace("}\n\nA l", "} A l")


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: unicodedata.normalize("NFD", text.replace("\n", "  \n")).encode(),
        lambda text: wrapped(text).encode(),
        lambda text: smartened(text).encode(),
        lambda text: formatted(text).encode(),
    ],
)
@pytest.mark.parametrize("name", ["book.md", "book.md.txt"])
def test_edits_are_followed_however_the_file_was_saved(tmp_path, caplog, save, name):
    (tmp_path / name).write_bytes(save(FRONT + EDITED))
    book = read_book(tmp_path / name)
    assert book.chapters == HEARD
    assert sorted(skipped.chars for skipped in book.skipped) == [1, len("Not this.never")]
    assert not caplog.records


@pytest.mark.parametrize(
    "body", ["# A\n\nOne.\n\n{voice: al}\n\nTwo.", "# A {voice: al}\n\nOne.\n\n## B\n\nTwo."]
)
def test_a_voice_left_open_warns_and_ends_with_its_chapter(tmp_path, caplog, body):
    first, second = read(tmp_path, body + "\n\n# C\n\nThree.").chapters
    assert first.paragraphs[-1].voice == "al"
    assert [paragraph.voice for paragraph in second.paragraphs] == [None, None]
    assert "al reads on to the end of the chapter" in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        *("{vioce: al}", "{voice}", "{voice: al", "voice: al}", "{pause}", "{pause: long}"),
        *("{pause: 61s}", "{pause: -1s}", "{pause: 1,500ms}", "{silent}", "{{pause: 2s}}"),
        *("[pause 2s]", "[pause]", "(voice: al)", "[voice al.zonos]", "Voice: al", "pause 2s"),
        *("<!-- voice: al -->", '<break time="2s"/>', "<!-- open", "shut -->", "#Title"),
        *("{voice: al}\n\n# Next", "# Next {silent} {pause: 1s}", "~~a {pause: 1s}~~"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, line):
    with pytest.raises(ZbookError, match=r"book\.md, line 10: "):
        read(tmp_path, f"<!-- a\nnote -->\nOne.\n\n{line}\n\nTwo.\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("---\nz", "z", "looks like a script"),
        ("zbook_script: 1\n", "", "looks like a script"),
        ("en\n---", "en", "looks like a script"),
        (FRONT, "", "looks like a script"),
        (": 1", ": 2", "line 2: .*upgrade"),
        ("title", "titel", "line 3: `titel`"),
        (": en", ": English", "line 4: the language"),
        ("title: Tides", "cover: gone.jpg", "line 3: the cover 'gone.jpg'"),
    ],
)
def test_damaged_front_matter_is_refused(tmp_path, old, new, message):
    with pytest.raises(ZbookError, match=message):
        read(tmp_path, "\n# One {voice: al}\n\nText.", FRONT.replace(old, new))


def test_details_are_read_as_people_type_them(tmp_path):
    front = FRONT.replace("Tides", "Tides: Book #2\nAuthor:\n- Ann\n- Bo\nseries: “Sea: all”")
    metadata = read(tmp_path, "Text.", front).metadata
    assert metadata == Metadata("Tides: Book #2", "Ann, Bo", "en", series="Sea: all")
    assert read_book(tmp_path / "book.md", "de").metadata.language == "de"


def test_markdown_that_only_shows_a_script_is_not_one(tmp_path):
    book = read(tmp_path, f"# Manual\n\nText.\n\n```\n{FRONT}```\n", "---\nlang: en\n---\n")
    assert book.metadata.title == "Manual"


def test_the_cover_stays_within_the_scripts_folder(tmp_path):
    Image.new("RGB", (2, 2)).save(picture := io.BytesIO(), "JPEG")
    book = Book(Metadata("T", None, "en", picture.getvalue()), HEARD, [])
    assert [p.name for p in script_files(book, tmp_path / "a.md")] == ["a.md", "a.cover.jpg"]
    (art := tmp_path / "script" / "art").mkdir(parents=True)
    (art / "in.jpg").write_bytes(b"in")
    (tmp_path / "out.jpg").write_bytes(b"out")
    (art / "link.jpg").symlink_to(tmp_path / "out.jpg")

    def cover(name):
        return read(art.parent, "Text.", FRONT.replace("title: Tides", f"cover: {name}")).metadata

    assert cover("art/in.jpg").cover == b"in"
    for name in "../out.jpg", tmp_path / "out.jpg", "art/link.jpg":
        with pytest.raises(ZbookError, match="in the script's folder"):
            cover(name)
