from zipfile import ZipFile

import pytest

from zbook.pipeline.read.details import plain_description, publication_date
from zbook.pipeline.read.read_book import read_book

PACKAGE = """<package xmlns="http://www.idpf.org/2007/opf" xmlns:opf="http://www.idpf.org/2007/opf">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:language>en</dc:language>{}</metadata>
<manifest><item id="a" href="a.html"/></manifest><spine><itemref idref="a"/></spine></package>"""
EXPECTED = ("Tides", "2", "Salt & sea.\n\nA tale.", "2019-03-05", "Quay")


def details(path):
    found = read_book(path).metadata
    return found.series, found.series_part, found.description, found.date, found.publisher


def epub(folder, metadata):
    with ZipFile(folder / "a.epub", "w") as archive:
        archive.writestr("META-INF/container.xml", '<c><rootfile full-path="a.opf"/></c>')
        archive.writestr("a.opf", PACKAGE.format(metadata))
        archive.writestr("a.html", "<p>The tide came in.</p>")
    return folder / "a.epub"


@pytest.mark.parametrize(
    "metadata",
    [
        """<meta name="calibre:series" content="Tides"/>
        <meta name="calibre:series_index" content="2.0"/>
        <dc:description>&lt;p>Salt &amp;amp; &lt;i>sea&lt;/i>.&lt;p>A tale.</dc:description>
        <dc:date opf:event="modification">2024-01-01</dc:date>
        <dc:date opf:event="publication">2019-03-05T10:00:00+00:00</dc:date>""",
        """<meta property="belongs-to-collection" id="a">Best Novels</meta>
        <meta refines="#a" property="collection-type">set</meta>
        <meta refines="#a" property="group-position">7</meta>
        <meta property="belongs-to-collection" id="b">Tides</meta>
        <meta refines="#b" property="group-position">2</meta>
        <dc:description><p>Salt &amp; <i>sea</i>.</p><p>A tale.</p></dc:description>
        <meta property="dcterms:modified">2024-01-01</meta><dc:date>2019-03-05</dc:date>""",
    ],
    ids=["EPUB 2", "EPUB 3"],
)
def test_an_epub_gives_its_details(tmp_path, metadata):
    assert details(epub(tmp_path, metadata + "<dc:publisher>Quay</dc:publisher>")) == EXPECTED


def test_placeholders_are_not_details(tmp_path):
    metadata = """<dc:date>0101-01-01T00:00:00+00:00</dc:date><dc:description> </dc:description>
        <dc:date opf:event="conversion">2024</dc:date><dc:publisher>Unknown</dc:publisher>
        <meta name="calibre:series_index" content="1.0"/>"""
    assert details(epub(tmp_path, metadata)) == (None,) * 5


@pytest.mark.parametrize(
    "front",
    [
        "---\nseries: Tides\nseries-part: 2\ndescription: |\n  Salt &\n  sea.\n\n  A tale.\n"
        "date: 2019-03-05\npublisher: Quay\nnarrator: Ann\n---",
        '+++\nseries = ["Tides"]\nseries_index = 2\nsummary = "Salt & sea.\\n\\nA tale."\n'
        'date = 2019-03-05\npublisher = "Quay"\nnarrator = "Ann"\n+++',
    ],
    ids=["YAML", "TOML"],
)
def test_front_matter_gives_details(tmp_path, front):
    path = tmp_path / "a.md"
    path.write_text(f"{front}\nThe tide came in.")
    assert details(path) == EXPECTED
    assert read_book(path).metadata.narrator == "Ann"


def test_a_page_gives_details(tmp_path):
    path = tmp_path / "a.html"
    path.write_text(
        """<meta property="article:author" content="https://example.org/ann">
        <meta name="DC.Creator" content="Ann"><meta name="DC.publisher" content="Quay">
        <meta property="og:description" content="A tale."><meta name="series" content="Tides">
        <meta property="article:modified_time" content="2024-01-01">
        <meta name="dcterms.issued" content="2019-03"><p>The tide came in."""
    )
    assert details(path) == ("Tides", None, "A tale.", "2019-03", "Quay")
    assert read_book(path).metadata.author == "Ann"


@pytest.mark.parametrize(
    ("stated", "date"),
    [
        ("2019/3/5", "2019-03-05"),
        ("20190305", "2019-03-05"),
        ("2019-00-00", "2019"),
        ("2019-02-31", "2019-02"),
        ("01/02/2019", "2019"),
        ("1865-1869", "1865"),
        ("soon", None),
    ],
)
def test_a_date_keeps_what_is_sure(stated, date):
    assert publication_date([stated]) == date


def test_a_description_keeps_stray_brackets_and_never_stops_a_book():
    assert plain_description("If a <b and <sigh> c") == "If a <b and <sigh> c"
    assert plain_description("<p>Deep" + "<b>" * 100_000) is None


@pytest.mark.parametrize("key", ["layout: post", "zbook_script: 1"])
def test_front_matter_may_escape_an_emoji_as_json_does(tmp_path, key):
    front = f'{key}\ntitle: "Sea \\ud83d\\ude00"\nauthor: ["Ann\\ud800"]'
    (path := tmp_path / "a.md").write_text(f"---\n{front}\n---\n\nThe tide came in.\n")
    found = read_book(path, "en").metadata
    assert (found.title, found.author) == ("Sea \U0001f600", "Ann\ufffd")
