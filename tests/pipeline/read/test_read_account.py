"""Every character of a marked-up book is read or listed as skipped, once."""

import posixpath
import random
import re
import unicodedata
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

from zbook.pipeline.read.blocks import TextBlock
from zbook.pipeline.read.read_book import read_book, read_source


class Extractor(HTMLParser):
    """Shares no parser with the readers."""

    def __init__(self, markup):
        super().__init__()
        self.parts = []
        self.feed(re.sub(r"(?s)<(title|style|script)\b[^>]*(?<!/)>.*?</\1>", "", markup))
        self.close()

    def handle_data(self, data):
        self.parts.append(data)


def characters(texts):
    counts = Counter(unicodedata.normalize("NFD", "".join(texts)))
    return {c: n for c, n in counts.items() if not c.isspace() and c not in "\xad\u2060\ufeff"}


def spine_text(path):
    with ZipFile(path) as archive:
        path = min((n for n in archive.namelist() if n.endswith("/container.xml")), key=len)
        container = ElementTree.fromstring(archive.read(path))
        name = path.removesuffix("META-INF/container.xml") + container.find(".//{*}rootfile").get(
            "full-path"
        )
        package = ElementTree.fromstring(archive.read(name))
        hrefs = {item.get("id"): item.get("href") for item in package.iterfind(".//{*}item")}
        for reference in package.iterfind(".//{*}itemref"):
            page = posixpath.join(posixpath.dirname(name), unquote(hrefs[reference.get("idref")]))
            yield from Extractor(archive.read(posixpath.normpath(page)).decode()).parts


def check_account(path, source_text):
    blocks = [block for block in read_source(path).blocks if isinstance(block, TextBlock)]
    assert characters(block.text for block in blocks) == characters(source_text), path.name
    book = read_book(path, "en")
    read = [p.text for chapter in book.chapters for p in chapter.paragraphs]
    unskipped = (block.text for block in blocks if not block.skip)
    assert all(text in unskipped for text in read), path.name
    listed = sum(skipped.chars for skipped in book.skipped)
    assert sum(map(len, read)) + listed == sum(len(block.text) for block in blocks), path.name


def test_every_shared_epub(shared):
    paths = [*shared.glob("books/*.epub"), *shared.glob("cases/*.epub")]
    readable = [p for p in paths if '"refused"' not in p.with_suffix(".json").read_text("utf-8")]
    assert readable
    for path in readable:
        check_account(path, spine_text(path))


TAGS = [
    *("p", "div", "h1", "h2", "li", "td", "pre", "b", "sup", "rt", "rp", "nav", "hgroup"),
    *('a href="#n"', 'a epub:type="noteref"', 'p id="n"', 'span role="doc-pagebreak"', "p hidden"),
    *('div class="footnote"', 'span class="footnote"', 'div class="dropcap"'),
]
WORDS = ["W", "é", "word ", "1", "[2]", "*", "Contents", "Notes", "Index", "© 2020", "灯", "\n\n"]


def random_markup(chance, depth=0):
    parts = []
    for _ in range(chance.randint(1, 4)):
        if depth > 3 or chance.random() < 0.5:
            parts.append(chance.choice([*WORDS, "<br>", "<hr>", "&amp;", ", 3"]))
        else:
            tag = chance.choice(TAGS)
            end = f"</{tag.split()[0]}>" if chance.random() < 0.9 else ""
            parts.append(f"<{tag}>{random_markup(chance, depth + 1)}{end}")
    return "".join(parts)


def test_random_sloppy_html(tmp_path):
    chance, path = random.Random(3), tmp_path / "book.html"
    for _ in range(500):
        markup = "<p>It began.</p>" + random_markup(chance)
        path.write_text(markup, encoding="utf-8")
        check_account(path, Extractor(markup).parts)


def test_random_markdown_keeps_every_word_in_order(tmp_path):
    forms = ["{}", "*{}*", "# {}", "## {}", "> {}", "- {}", "    {}", "[{}](x)", "`{}`", "{}\n==="]
    chance, path = random.Random(4), tmp_path / "book.md"
    for _ in range(60):
        words = [f"w{n}w" for n in range(chance.randint(1, 30))]
        lines = (chance.choice(forms).format(word) + "\n" * chance.randint(1, 2) for word in words)
        path.write_text("".join(lines), encoding="utf-8")
        read = " ".join(p.text for c in read_book(path, "en").chapters for p in c.paragraphs)
        assert re.findall(r"w\d+w", read) == words
