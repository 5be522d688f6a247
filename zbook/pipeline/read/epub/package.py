"""Reads an EPUB's package with ebooklib, and corrects what that library gets wrong."""

import posixpath
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from ebooklib import epub
from ebooklib.utils import parse_string
from lxml import etree

from zbook.pipeline.read.blocks import tidy
from zbook.pipeline.read.limits import LARGEST_TEXT_MB, check_text_size

_CONTAINER = "META-INF/container.xml"
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_OPF = "{http://www.idpf.org/2007/opf}"
_PUBLICATION_EVENTS = ("original-publication", "publication", "published", "", "ops-publication")


@dataclass(frozen=True)
class TocEntry:
    title: str
    depth: int
    page: str
    fragment: str


class Package(epub.EpubReader):
    """Gives access to an EPUB's files, by their path from its root, and reads them on demand."""

    def __init__(self, archive: ZipFile) -> None:
        super().__init__(archive.filename)
        self._archive = archive
        self._unpacked = 0
        names, ending = archive.namelist(), f"/{_CONTAINER}"
        # A file manager zips an unpacked book together with its folder.
        roots = (f"/{name}".removesuffix(ending) for name in names if f"/{name}".endswith(ending))
        self._root = f"{min(roots, key=len, default='')}/"[1:]
        self._names = {_folded(name.removeprefix(self._root)): name for name in names}
        # ebooklib would take the last of several packages. The first is the book.
        rootfile = next(parse_string(self._required(_CONTAINER)).iter("{*}rootfile"))
        self.opf_file = rootfile.attrib["full-path"]
        self.opf_dir = posixpath.dirname(self.opf_file)
        self.container = parse_string(self._required(self.opf_file))
        self._items = {item.get("id"): item for item in self.container.iterfind(".//{*}item")}

    def content(self, name: str) -> bytes | None:
        """Return a file of text or markup, and count it towards the limit on the book's size."""
        if not (entry := self._entry(name)):
            return None
        self._unpacked += entry.file_size
        check_text_size(self._unpacked)
        return self._unpack(entry)

    def size(self, name: str) -> int:
        return entry.file_size if (entry := self._entry(name)) else 0

    def stated(self, field: str) -> list[str]:
        """Return the values of a Dublin Core field, such as "title"."""
        return [text for _, text in self._fields(field)]

    def authors(self) -> list[str]:
        """Return the creators, without those marked as translators or illustrators."""
        roles: dict[str, str] = {}
        for meta in self.container.iterfind(".//{*}meta[@property='role']"):
            if roles.get(refined := meta.get("refines", "").lstrip("#")) != "aut":
                roles[refined] = tidy(meta.text or "")
        authors = [
            name
            for creator, name in self._fields("creator")
            if creator.get(_OPF + "role", roles.get(creator.get("id"))) in (None, "aut")
        ]
        return authors or self.stated("creator")

    def series(self) -> tuple[str | None, str | None]:
        """Return the name of the book's series and its number in it, each None if not stated."""
        refined = {
            (meta.get("refines").lstrip("#"), meta.get("property")): tidy(meta.text or "")
            for meta in self.container.iterfind(".//{*}meta[@refines]")
        }
        for meta in self.container.iterfind(".//{*}meta[@property='belongs-to-collection']"):
            kind = refined.get((meta.get("id"), "collection-type"), "series")
            if (name := tidy(meta.text or "")) and kind == "series" and not meta.get("refines"):
                return name, refined.get((meta.get("id"), "group-position"))
        return self._meta("calibre:series"), self._meta("calibre:series_index")

    def description(self) -> str | None:
        """Return the description with its markup, whether that is escaped or in elements."""
        for element in self._elements("description"):
            if "".join(element.itertext()).strip():
                inline = etree.tostring(element, encoding="unicode", with_tail=False)
                return inline if len(element) else element.text
        return self._meta("dcterms:description")

    def publication_dates(self) -> list[str | None]:
        """Return the dates of publication, without those of events such as conversion."""
        dates = {
            (date.get(_OPF + "event") or date.get("event", "")).lower(): text
            for date, text in reversed(self._fields("date"))
        }
        return [*map(dates.get, _PUBLICATION_EVENTS), self._meta("dcterms:issued")]

    def spine(self) -> list[str]:
        """Return the paths of the EPUB's pages in reading order, except bare image files."""
        pages = []
        for reference in self.container.iterfind(".//{*}itemref"):
            item = self._items.get(reference.get("idref"))
            if item is None:
                pages.append(reference.get("idref", ""))
            elif not _is_bitmap(item):
                pages.append(self._path(item))
        return list(dict.fromkeys(pages))

    def cover(self) -> bytes | None:
        named = {m.get("content") for m in self.container.iterfind(".//{*}meta[@name='cover']")}
        items = self._items.values()
        candidates = [
            *self._with_property("cover-image"),
            *(item for item in items if item.get("id") in named or item.get("href") in named),
            *(item for item in items if "cover" in item.get("href", "").lower()),
        ]
        pictures = (item for item in candidates if item.get("media-type", "").startswith("image/"))
        entries = filter(None, (self._entry(self._path(item)) for item in pictures))
        usable = (entry for entry in entries if 0 < entry.file_size <= LARGEST_TEXT_MB * 10**6)
        return next(map(self._unpack, usable), None)

    def contents(self) -> list[TocEntry]:
        """Return the table of contents, from EPUB 3's navigation page or else EPUB 2's NCX file."""
        ncx = [i for i in self._items.values() if i.get("media-type", "").endswith("dtbncx+xml")]
        for item in [*self._with_property("nav"), *ncx]:
            name = self._path(item)
            if not (content := self.content(name)):
                continue
            # These are how ebooklib fails on a list that lacks the parts it expects.
            with suppress(AttributeError, IndexError, TypeError, SyntaxError):
                if item in ncx:
                    self._parse_ncx(content)
                else:
                    self._parse_nav(content, "")
                if isinstance(self.book.toc, list) and self.book.toc:
                    return list(_entries(self.book.toc, name, 0))
        return []

    def encrypted(self) -> set[str]:
        if not (content := self.content("META-INF/encryption.xml")):
            return set()
        references = parse_string(content).iter("{*}CipherReference")
        return {_resolve("", reference.get("URI", "")) for reference in references}

    def _entry(self, name: str) -> ZipInfo | None:
        with suppress(KeyError):
            return self._archive.getinfo(self._root + name)
        stored = self._names.get(_folded(name))
        return self._archive.getinfo(stored) if stored else None

    def _unpack(self, entry: ZipInfo) -> bytes:
        # EPUB allows only these two, and zipfile cannot bound what the others unpack to.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadZipFile(entry.filename)
        with self._archive.open(entry) as file:
            return file.read(entry.file_size + 1)

    def _required(self, name: str) -> bytes:
        if not (content := self.content(name)):
            raise KeyError(name)
        return content

    def _meta(self, name: str) -> str | None:
        for meta in self.container.iter("{*}meta"):
            if name in (meta.get("name"), meta.get("property")) and not meta.get("refines"):
                return tidy(meta.get("content") or meta.text or "")
        return None

    def _elements(self, field: str) -> Iterator[Any]:
        return self.container.iter(_DUBLIN_CORE + field, _DUBLIN_CORE + field.title())

    def _fields(self, field: str) -> list[tuple[Any, str]]:
        elements = self._elements(field)
        return [(element, text) for element in elements if (text := tidy(element.text or ""))]

    def _with_property(self, name: str) -> list[Any]:
        return [item for item in self._items.values() if name in item.get("properties", "").split()]

    def _path(self, item: Any) -> str:
        return _resolve(self.opf_file, item.get("href", ""))


def _entries(nodes: list[Any], base: str, depth: int) -> Iterator[TocEntry]:
    for node in nodes:
        link, children = node if isinstance(node, tuple) else (node, [])
        nested = list(_entries(children, base, depth + 1))
        title = tidy(link.title or "")
        if link.href:
            page, _, fragment = link.href.partition("#")
            yield TocEntry(title, depth, _resolve(base, page) if page else base, unquote(fragment))
        elif nested:
            yield TocEntry(title, depth, nested[0].page, nested[0].fragment)
        yield from nested


def _resolve(base: str, href: str) -> str:
    """Return the path of a link in the file `base`. It cannot climb above the archive's root."""
    path = posixpath.join("/", posixpath.dirname(base), unquote(href))
    return unicodedata.normalize("NFC", posixpath.normpath(path).lstrip("/"))


def _folded(name: str) -> str:
    """Normalise a file's name, as links in books from Windows or macOS may spell it otherwise."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def _is_bitmap(item: Any) -> bool:
    media_type = item.get("media-type", "")
    return media_type.startswith("image/") and "svg" not in media_type
