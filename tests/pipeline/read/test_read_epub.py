import random
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from zbook.errors import ZbookError
from zbook.pipeline.book import Paragraph
from zbook.pipeline.read.epub import reader
from zbook.pipeline.read.read_book import read_book

EXAMPLE = Path(__file__).parents[3] / "examples" / "the-night-ferry.epub"
CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="book/package.opf"/><rootfile full-path="other.opf"/></rootfiles></container>"""
PACKAGE = """<package xmlns="http://www.idpf.org/2007/opf">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:language>en</dc:language>{}</metadata>
<manifest><item id="gone" href="gone.css" media-type="text/css"/>{}</manifest>
<spine>{}</spine></package>"""
NAV_ITEM = '<item id="nav" href="toc/nav.xhtml" properties="nav"/>'
NCX_ITEM = '<item id="ncx" href="toc/toc.ncx" media-type="application/x-dtbncx+xml"/>'


@pytest.fixture
def make_epub(tmp_path):
    def make(pages, metadata="", items="", files=None):
        items += "".join(f'<item id="p{n}" href="{name}"/>' for n, name in enumerate(pages))
        spine = "".join(f'<itemref idref="p{n}"/>' for n in range(len(pages)))
        path = tmp_path / "made.epub"
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            archive.writestr("META-INF/container.xml", CONTAINER)
            archive.writestr("book/package.opf", PACKAGE.format(metadata, items, spine))
            for name, body in sorted(pages.items()):
                if body is not None:
                    page = f"<html><head><title/><script/></head><body>{body}</body></html>"
                    archive.writestr(f"book/{name}", page)
            for name, content in (files or {}).items():
                archive.writestr(name, content)
        return path

    return make


def outline(path):
    return [(c.title, [p.text for p in c.paragraphs]) for c in read_book(path).chapters]


def test_the_example():
    book = read_book(EXAMPLE)
    assert (book.metadata.title, book.metadata.language) == ("The Night Ferry", "en")
    assert book.metadata.cover.startswith(b"\xff\xd8")
    assert [c.title for c in book.chapters] == ["The Knock", "The Crossing", "The Other Side"]
    assert book.chapters[0].paragraphs[0] == Paragraph("The Knock", is_heading=True)
    assert [p.ends_scene for p in book.chapters[1].paragraphs].count(True) == 1
    story = (EXAMPLE.parent / "source" / "story.txt").read_text(encoding="utf-8")
    read = " ".join(p.text for c in book.chapters for p in c.paragraphs)
    assert read.split() == [word for word in story.split() if word not in "#*"]


def test_chapters_follow_the_contents_across_and_inside_files(make_epub):
    nav = """<nav epub:type="toc"><ol><li><span>Part</span><ol>
        <li><a href="../z%20é.xhtml">One</a></li></ol></li>
        <li><a href="../a.xhtml#two">Two</a></li></ol></nav>"""
    pages = {"z é.xhtml": "<p>a</p>", "a.xhtml": '<p>b</p><p><a id="two"/>c</p>', "m.xhtml": "d"}
    path = make_epub(pages, items=NAV_ITEM, files={"book/toc/nav.xhtml": nav})
    assert outline(path) == [("Part: One", ["a", "b"]), ("Two", ["c", "d"])]


def test_the_ncx_stands_in_for_a_broken_navigation_page(make_epub):
    ncx = """<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap><navPoint>
        <navLabel><text>Only</text></navLabel><content src="../a.xhtml"/>
        </navPoint></navMap></ncx>"""
    files = {"book/toc/toc.ncx": ncx, "book/toc/nav.xhtml": "<p>Nothing</p>"}
    path = make_epub({"a.xhtml": "a"}, items=NAV_ITEM + NCX_ITEM, files=files)
    assert outline(path) == [("Only", ["a"])]


def test_without_contents_headings_open_chapters(make_epub):
    path = make_epub({"a.xhtml": "<h2>A</h2>a<h3>Aside</h3>b<h2>B</h2>c"})
    assert outline(path) == [("A", ["A", "a", "Aside", "b"]), ("B", ["B", "c"])]


@pytest.mark.parametrize(
    ("body", "paragraphs"),
    [
        ("loose<div>in <b>a</b> div</div>after", ["loose", "in a div", "after"]),
        ("<p><span>W</span>in&shy;ter &amp; caf&eacute;<!-- no --></p>", ["Winter & café"]),
        ("<ul><li><p>a</p></li><li>b</ul><table><tr><td>c<td>d</table>", ["a", "b", "c", "d"]),
        ("a<br/>b<br/> <br/>c", ["a b", "c"]),
        ("<p><ruby>灯台<rp>(</rp><rt>とうだい</rt><rp>)</rp></ruby>へ</p>", ["灯台へ"]),
        ('<p>a<a epub:type="noteref">1</a> b<span role="doc-pagebreak"> 9 </span>c', ["a b c"]),
        ('<p><span epub:type="pagebreak">A whole sentence.</span>', ["A whole sentence."]),
        ("<style>p {}</style><p><![CDATA[a < b]]></p>", ["a < b"]),
        ("a</body></html><p>b</p>", ["a", "b"]),
        pytest.param("<div>" * 1900 + "deep" + "</div>" * 1900 + "end", ["deep", "end"], id="deep"),
    ],
)
def test_text_in_any_markup(make_epub, body, paragraphs):
    assert outline(make_epub({"a.xhtml": body})) == [("made", paragraphs)]


def test_epub_2_metadata(make_epub):
    metadata = """<dc:title>Main</dc:title><dc:title>Sub</dc:title><dc:creator>Ann</dc:creator>
        <dc:creator xmlns:o="http://www.idpf.org/2007/opf" o:role="trl">Bob</dc:creator>
        <meta name="cover" content="art"/>"""
    item = '<item id="art" href="../../Art.png" media-type="image/png"/>'
    book = read_book(make_epub({"a.xhtml": "a"}, metadata, item, {"art.png": b"png"}), "pt_BR")
    stated = book.metadata
    assert (stated.title, stated.author, stated.cover) == ("Main", "Ann", b"png")
    assert stated.language == "pt-BR"


def test_a_missing_page_is_refused(make_epub):
    with pytest.raises(ZbookError, match=r"damaged.*b\.xhtml"):
        read_book(make_epub({"a.xhtml": "a", "b.xhtml": None}))


def test_drm_is_named_but_an_obfuscated_font_is_not_drm(make_epub):
    def encrypting(name):
        listing = f'<encryption><CipherReference URI="book/{name}"/></encryption>'
        return make_epub({"a.xhtml": "a"}, files={"META-INF/encryption.xml": listing})

    assert outline(encrypting("font.otf")) == [("made", ["a"])]
    with pytest.raises(ZbookError, match="DRM"):
        read_book(encrypting("a.xhtml"))


def test_a_book_of_pictures_is_refused(make_epub):
    with pytest.raises(ZbookError, match="no text"):
        read_book(make_epub({"a.xhtml": '<img src="a.png"/>'}))


def test_a_damaged_archive_is_refused_or_loses_no_text(tmp_path):
    def words(path):
        return [text for _, paragraphs in outline(path) for text in paragraphs]

    whole, expected, chance = EXAMPLE.read_bytes(), words(EXAMPLE), random.Random(1)
    path = tmp_path / "damaged.epub"
    for _ in range(300):
        at = chance.randrange(-4500, 1000) % len(whole)
        rest = whole[at + 1 :] if chance.random() < 0.9 else b""
        path.write_bytes(whole[:at] + chance.randbytes(1) + rest)
        try:
            assert words(path) == expected
        except ZbookError as error:
            assert "damaged" in str(error)


def test_a_gutenberg_book_reads_as_its_story_alone(shared):
    book = read_book(shared / "books" / "gift-of-the-magi.epub")
    [chapter] = book.chapters
    assert [p.text for p in chapter.paragraphs[:2]] == ["The Gift of the Magi", "by O. Henry"]
    assert chapter.paragraphs[-1].text.endswith("They are the magi.")
    assert [s.what.split()[-1] for s in book.skipped] == ["header", "licence"]
    assert book.metadata.cover.startswith(b"\x89PNG")


def nav(*entries):
    return {"book/toc/nav.xhtml": f'<nav epub:type="toc"><ol>{"".join(entries)}</ol></nav>'}


def entry(title, href, *nested):
    inner = f"<ol>{''.join(nested)}</ol>" if nested else ""
    return f'<li><a href="../{href}">{title}</a>{inner}</li>'


def test_numbers_and_repeated_titles_are_listed_with_their_part(make_epub):
    body = "".join(f'<p id="{name}">{name}</p>' for name in "abcde")
    chapters = dict(zip("abcde", ["I", "II", "Dawn", "Rest", "Rest"], strict=True))
    links = [entry(title, f"p.xhtml#{name}") for name, title in chapters.items()]
    files = nav(entry("War", "p.xhtml#a", *links[:4]), entry("Peace", "p.xhtml#e", links[4]))
    titles = [t for t, _ in outline(make_epub({"p.xhtml": body}, items=NAV_ITEM, files=files))]
    assert titles == ["War: I", "War: II", "Dawn", "War: Rest", "Peace: Rest"]


def test_a_skipped_page_does_not_name_the_text_after_it(make_epub):
    pages = {"c.xhtml": "<p>© 2020 Ann</p><p>Leeds</p>", "d.xhtml": "For Bob", "e.xhtml": "Go."}
    files = nav(entry("Copyright", "c.xhtml"), entry("One", "e.xhtml"))
    path = make_epub(pages, items=NAV_ITEM, files=files)
    assert outline(path) == [("made", ["For Bob"]), ("One", ["Go."])]


def test_contents_of_one_entry_give_way_to_headings(make_epub):
    body = "".join(f"<p><b>Chapter {n}</b></p><p>Go.</p>" for n in (1, 2, 3))
    path = make_epub({"a.xhtml": body}, items=NAV_ITEM, files=nav(entry("Start", "a.xhtml")))
    assert [title for title, _ in outline(path)] == ["Chapter 1", "Chapter 2", "Chapter 3"]


def test_notes_in_another_file_are_found_by_their_links(make_epub):
    pages = {
        "a.xhtml": '<p>Go.<sup><a id="r" href="n.xhtml#n">1</a></sup></p>',
        "n.xhtml": '<h2>Notes</h2><p id="n"><a href="a.xhtml#r">1</a>. Or stay.</p>',
    }
    assert outline(make_epub(pages)) == [("made", ["Go."])]


def test_nothing_outside_the_archive_is_read(make_epub, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("private")
    doctype = f'<!DOCTYPE ncx [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    ncx = f"""{doctype}<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap><navPoint>
        <navLabel><text>A &x;</text></navLabel><content src="../a.xhtml"/></navPoint>
        </navMap></ncx>"""
    files = {"book/toc/toc.ncx": ncx, "book/a.xhtml": f"{doctype}<p>a &x;</p>"}
    assert "private" not in repr(outline(make_epub({"a.xhtml": None}, "", NCX_ITEM, files)))
    with pytest.raises(ZbookError, match="missing"):
        read_book(make_epub({f"../../../../../..{secret}": None}))


def test_scrambled_pages_are_drm_or_damage(make_epub):
    files = {"book/a.xhtml": random.Random(1).randbytes(2000)}
    with pytest.raises(ZbookError, match="damaged"):
        read_book(make_epub({"a.xhtml": None}, files=files))
    with pytest.raises(ZbookError, match="DRM"):
        read_book(make_epub({"a.xhtml": None}, files=files | {"rights.xml": "<kdrm/>"}))


def test_limits_of_size_and_entries(make_epub, monkeypatch):
    with pytest.raises(ZbookError, match="over 50 MB"):
        read_book(make_epub({"a.xhtml": " " * 50_000_001}))
    monkeypatch.setattr(reader, "LARGEST_UNPACKED_MB", 1)
    with pytest.raises(ZbookError, match="unpacks to over 1 MB"):
        read_book(make_epub({"a.xhtml": "a"}, files={"film": bytes(10**6)}))
    monkeypatch.setattr(reader, "MOST_ENTRIES", 3)
    with pytest.raises(ZbookError, match="over 3 files"):
        read_book(make_epub({"a.xhtml": "a", "b.xhtml": "b"}))


def test_the_parts_of_a_closing_colophon_go_with_it(make_epub):
    about = '<section epub:type="colophon"><h2>This file</h2></section><h2>Changes</h2><p>None.'
    files = nav(entry("One", "a.xhtml"), entry("This file", "b.xhtml"))
    path = make_epub({"a.xhtml": "Go.", "b.xhtml": about}, items=NAV_ITEM, files=files)
    assert outline(path) == [("One", ["Go."])]


@pytest.mark.parametrize("two", ['<h2>Two</h2><p id="b">b</p>', "<h2>Two</h2><p>b</p>"])
def test_a_late_or_lost_anchor_gives_way_to_the_heading(make_epub, two):
    nav = """<nav epub:type="toc"><ol><li><a href="../a.xhtml">One</a></li>
        <li><a href="../a.xhtml#b">Two</a></li></ol></nav>"""
    pages = {"a.xhtml": f"<p>a</p>{two}"}
    path = make_epub(pages, items=NAV_ITEM, files={"book/toc/nav.xhtml": nav})
    assert outline(path) == [("One", ["a"]), ("Two", ["Two", "b"])]


def test_without_contents_each_file_that_opens_with_a_heading_is_a_chapter(make_epub):
    levels = {"Dawn": 1, "Noon": 1, "Dusk": 3}
    pages = {f"{title}.xhtml": f"<h{n}>{title}</h{n}><p>So.</p>" for title, n in levels.items()}
    assert [title for title, _ in outline(make_epub(pages))] == list(levels)
