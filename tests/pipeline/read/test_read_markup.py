import pytest

from zbook.errors import UsageError, ZbookError
from zbook.pipeline.read.read_book import read_book

STORY = "<h2 id=a>Dawn</h2><p>One.</p><h2 id=b>Noon</h2><p>Two.</p><h2 id=c>Dusk</h2><p>Three.</p>"
STORY_HEARD = "Dawn|One.|Noon|Two.|Dusk|Three."
LINKS = '<p><a href="#a">Dawn</a><p><a href="#b">Noon</a><p><a href="#c">Dusk</a></p>'


@pytest.fixture
def read(tmp_path):
    def read(text, name="book.html", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_book(tmp_path / name, **{"language": "en", **options})

    return read


def heard(book):
    return "|".join(p.text for chapter in book.chapters for p in chapter.paragraphs)


@pytest.mark.parametrize(
    ("kind", "matter"),
    [
        ("contents", "<nav><p>Dawn</p></nav>"),
        ("contents", LINKS),
        ("contents", "<h2>Inhalt</h2><p>Erstes ..... 3</p><p>Zweites ..... 19</p>"),
        ("contents", "<p>CONTENTS</p><p>Dawn</p><p>Noon</p><p>Dusk</p>"),
        ("contents", f"<h2>Índice</h2>{LINKS}"),
        ("index", "<h2>Index</h2><h3>A</h3><p>ants, 4, 9</p><p>apes, 12–14</p>"),
        ("licence", '<section epub:type="imprint"><p>Made by us.</p></section>'),
        ("licence", "<p>Copyright © 2020 Ann</p><p>Leeds</p><p>All rights reserved.</p>"),
        ("notes", '<div class="footnote"><p>[1] So it is said.</p></div>'),
        ("notes", "<p class=MsoFootnoteText>So it is said.</p>"),
        ("pages", '<p><span class="pagenum">[Pg 12]</span></p>'),
        ("pictures", "<p>[Illustration: A gate]</p>"),
        ("hidden", '<p style="display: none">Draft</p>'),
    ],
)
def test_matter_is_skipped_unless_kept(read, kind, matter):
    book = read(matter + STORY)
    assert heard(book) == STORY_HEARD
    assert [c.title for c in book.chapters] == ["Dawn", "Noon", "Dusk"]
    assert [skipped.kind for skipped in book.skipped] == [kind]
    for keep in (kind, "all"):
        kept = read(matter + STORY, keep=[keep])
        assert not kept.skipped
        assert len(heard(kept)) > len(STORY_HEARD)


@pytest.mark.parametrize(
    "prose",
    [
        "<h2>Contents</h2><p>The box held a ring.</p><p>It was made in 1914.</p><p>She wept.</p>",
        "<h2>Index</h2><p>He raised the finger.</p><p>Nobody moved.</p>",
        "<h2>Notes</h2><p>1. Buy milk.</p><p>2. Leave him.</p>",
        "<h2>Copyright</h2><p>The law was new then.</p>",
        "<p>Published by Ann.</p><p>ISBN 978-0-00-000000-2</p>",
        '<div class="note"><p>Dear Bob, go.</p></div>',
        '<p><a href="#a">Go left</a><p><a href="#b">Go right</a><p><a href="#c">Wait</a>',
    ],
)
def test_what_only_resembles_matter_is_read(read, prose):
    assert read(prose + STORY).skipped == []


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('Go<a href="#n"><sup>1</sup></a> now', "Go now"),
        ('Go<a href="#_ftn1"><span>[1]</span></a> now', "Go now"),
        ('Go <a href="#n">*</a> now', "Go now"),
        ("Go.<sup>12</sup> Now", "Go. Now"),
        ('Go,<span class="lnum">10</span>', "Go,"),
        ('Go<span class="footnote">Or stay, he said.</span> now', "Go now"),
        ('See chapter <a href="#c">3</a>.', "See chapter 3."),
        ('In <a epub:type="noteref" href="#n">Paris</a>', "In Paris"),
        ("The 1<sup>st</sup> m<sup>2</sup>, 10<sup>3</sup>", "The 1st m2, 10 3"),
        ('M<sup>e</sup> <span role="doc-pagebreak">Yes.</span>', "Me Yes."),
        ('<p><img alt="W">inter</p><p><img alt="W">Winter</p>', "Winter|Winter"),
        ('<div class="dropcap">W</div><p>inter</p>', "Winter"),
        ("<pre>a\nb\n\nc</pre>", "a b|c"),
        ("<p>灯台\n  へ</p>", "灯台へ"),
    ],
)
def test_inside_a_sentence(read, markup, text):
    assert heard(read(markup)) == text


def test_kept_markers_stay_in_their_sentence(read):
    assert heard(read('Go<a href="#n">[1]</a> now', keep=["markers"])) == "Go [1] now"
    with pytest.raises(UsageError, match="contents"):
        read("Go", keep=["everything"])


def test_an_html_file_states_its_metadata_and_encoding(read):
    head = '<html lang="fr"><meta charset="cp1252"><title>Été</title><meta name=author content=Ann>'
    stated = read(f"{head}<body>Là".encode("cp1252"), language=None).metadata
    assert (stated.title, stated.author, stated.language) == ("Été", "Ann", "fr")


def test_markdown_front_matter_and_parts(read):
    text = "---\ntitle: 'A: B'\nauthor: [Ann, Bob]\nlang: no\n---\n"
    text += "".join(f"# {part}\n## 1 {{#{part}}}\nGo.\n## 2\nStay.\n" for part in ("Up", "Down"))
    book = read(text.replace("\n", "\r\n"), "book.md", language=None)
    stated = book.metadata
    assert (stated.title, stated.author, stated.language) == ("A: B", "Ann, Bob", "no")
    assert [c.title for c in book.chapters] == ["Up: 1", "Up: 2", "Down: 1", "Down: 2"]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Go[^why] now.\n\n[^why]: Because.\n\nEnd.", "Go now.|End."),
        ("---\nShe left.\n\n---\nHe stayed.", "She left.|He stayed."),
        ("    An *indented* line.", "An indented line."),
        ("Well <sigh> <b>no</b>.", "Well <sigh> no."),
        ("1984. A year.", "1984. A year."),
        ("a | b\n--|--\nc | d", "a|b|c|d"),
        ("![A gate](g.png) [Go](http://example.com)", "Go"),
    ],
)
def test_markdown_syntax(read, source, text):
    assert heard(read(source, "book.md")) == text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.html", "<div>" * 3000 + "a", "nested over 2,000"),
        ("a.md", ">" * 100 + " a", "nested over 40"),
        ("a.epub", "%PDF-1.7", "PDF.*ebook-convert"),
        ("a.txt", " " * 60 + "BOOKMOBI", "MOBI.*ebook-convert"),
        ("a.html", "<nav>Home</nav>", "--keep contents"),
    ],
    ids=range(5),
)
def test_refusals_name_the_cause(read, name, content, cause):
    with pytest.raises(ZbookError, match=cause):
        read(content, name)


def test_markdown_on_one_long_line_or_full_of_open_markers(read):
    sentences = "A *small* boat &amp; oar. " * 2000
    assert heard(read(sentences, "book.md")).split() == ["A", "small", "boat", "&", "oar."] * 2000
    assert heard(read("a" + "[^" * 2000, "book.md")) == "a" + "[^" * 2000


@pytest.mark.parametrize(
    "prose",
    [
        "<h2>Index</h2><p>He was born, they say, in 1984.</p><p>She left on May 3, 1990.</p>",
        "<h2>Contents</h2><p>The box held letters from 1942.</p><p>He was 12.</p>",
        "<h2>Notes</h2><p>1984 was the year she left.</p><p>3 days passed.</p>",
        "<h2>Copyright</h2><p>Published in haste, it ruined him.</p>",
        "<h2>Copyright</h2><p>© 1990, said the label.</p><p>" + "He read on. " * 60 + "</p>",
        "<p>Published in the spring, it sank.</p><p>No part of this book is true.</p>",
    ],
)
def test_a_story_under_the_name_of_matter_is_read(read, prose):
    book = read(f"{STORY}<p>So.<sup>1</sup></p>{prose}")
    assert [skipped.kind for skipped in book.skipped] == ["markers"]


def test_a_list_is_no_notes_when_the_markers_have_theirs(read):
    book = read("So.[^1]\n\n[^1]: Aside.\n\n# Notes\n\n1. Buy milk.\n2. Leave.", "book.md")
    assert heard(book) == "So.|Notes|1. Buy milk.|2. Leave."


@pytest.mark.parametrize(
    "opening",
    ['<div class="footnote"><p>1. Aside.</p>', "<nav><p>Up</p>", "<title>T", "<style>p {}", "<!--"],
)
def test_an_unclosed_element_does_not_take_the_page(read, opening):
    assert heard(read(f"<div>{opening}{STORY}</div>")) == STORY_HEARD


@pytest.mark.parametrize("text", ["<title>", "<script>", "<!-- so", "<a long pause>", "![![ [x"])
def test_markdown_that_only_looks_like_markup_is_read(read, text):
    book = read(f"He typed {text} there.\n\n{text}\n\nEnd.", "book.md")
    assert heard(book) == f"He typed {text} there.|{text}|End."


def test_toml_front_matter_and_a_lettered_ornament(read):
    book = read('+++\ntitle = "Tides"\n+++\n\nOne.\n\n-o0o-\n\nTwo.', "book.md")
    assert (book.metadata.title, heard(book)) == ("Tides", "One.|Two.")
