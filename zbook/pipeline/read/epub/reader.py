"""Reads the pages of an EPUB 2 or 3 in spine order, and starts chapters where its contents do."""

import re
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import itemgetter
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from zbook.errors import ZbookError
from zbook.pipeline.read.blocks import ChapterStart, Source, TextBlock
from zbook.pipeline.read.epub.package import Package, TocEntry
from zbook.pipeline.read.html.markup import Anchor, Item, PageStart, decode_page, read_page
from zbook.pipeline.read.html.matter import bare_words
from zbook.pipeline.read.html.outline import to_blocks
from zbook.pipeline.read.limits import LARGEST_UNPACKED_MB, MOST_ENTRIES, OverLimit, check_text_size

# zipfile raises RuntimeError for unknown compression and for passwords.
_ARCHIVE_ERRORS = (BadZipFile, zlib.error, EOFError, UnicodeError, RuntimeError)
_PACKAGE_ERRORS = (KeyError, StopIteration, SyntaxError, AttributeError, AssertionError)
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x1a]")
_DRM_FILES = ("rights.xml", "META-INF/rights.xml", "META-INF/sinf.xml", "META-INF/license.lcpl")
_PLACEHOLDERS = {"unknown", "untitled", "unknown author"}


def read(path: Path, keep: Collection[str]) -> Source:
    damaged = ZbookError(f"{path} is damaged or is not an EPUB. Download or export it again.")
    try:
        with ZipFile(path) as archive:
            _check_size(archive)
            try:
                package = Package(archive)
                locked = package.encrypted().intersection(package.spine())
            except _PACKAGE_ERRORS:
                raise damaged from None
            if locked:
                raise _locked(path)
            return _source(package, path, keep)
    except _ARCHIVE_ERRORS:
        raise damaged from None


def _check_size(archive: ZipFile) -> None:
    if len(archive.infolist()) > MOST_ENTRIES:
        raise OverLimit(f"it holds over {MOST_ENTRIES:,} files")
    if sum(entry.file_size for entry in archive.infolist()) > LARGEST_UNPACKED_MB * 10**6:
        raise OverLimit(f"it unpacks to over {LARGEST_UNPACKED_MB:,} MB")


def _locked(path: Path) -> ZbookError:
    return ZbookError(f"{path} is locked with DRM. Use a copy without it.")


def _source(package: Package, path: Path, keep: Collection[str]) -> Source:
    spine = package.spine()
    check_text_size(sum(map(package.size, spine)))
    entries = defaultdict(list)
    for entry in package.contents():
        entries[entry.page.casefold()].append(entry)
    items: list[Item] = []
    for name in spine:
        page = read_page(_markup(package, name, path), keep)
        items += [PageStart(), *_by_contents(page.items, entries.pop(name.casefold(), []))]
    series, series_part = package.series()
    return Source(
        to_blocks(items, keep),
        title=next(iter(_known(package.stated("title"))), None),
        author=", ".join(_known(package.authors())) or None,
        language=next(iter(package.stated("language")), None),
        cover=package.cover(),
        series=series,
        series_part=series_part,
        description=package.description(),
        dates=tuple(package.publication_dates()),
        publisher=next(iter(_known(package.stated("publisher"))), None),
    )


def _known(values: list[str]) -> list[str]:
    return [value for value in values if value.casefold() not in _PLACEHOLDERS]


def _markup(package: Package, name: str, path: Path) -> str:
    content = package.content(name)
    # Random bytes hold about one control byte in twelve, and UTF-16 may hold more.
    start = b"" if content is None or content[:2] in (b"\xff\xfe", b"\xfe\xff") else content[:2000]
    is_scrambled = len(_CONTROL_BYTE.findall(start)) > len(start) / 25
    if is_scrambled and any(map(package.size, _DRM_FILES)):
        raise _locked(path)
    if content is None or is_scrambled:
        fault = "is not text" if is_scrambled else "is missing"
        raise ZbookError(
            f"{path} is damaged: its page {name!r} {fault}. Download or export it again."
        )
    return decode_page(content)


def _by_contents(page: list[Item], entries: list[TocEntry]) -> Iterator[Item]:
    anchors = {item.name: at for at, item in reversed([*enumerate(page)]) if type(item) is Anchor}
    texts = [
        (at, item) for at, item in enumerate(page) if isinstance(item, TextBlock) and not item.skip
    ]
    headings = {bare_words(text.text): at for at, text in reversed(texts) if text.level}
    starts: dict[int, list[ChapterStart]] = defaultdict(list)
    for n, entry in enumerate(entries):
        if entry.fragment in anchors:
            place = anchors[entry.fragment]
            above = bisect_left(texts, place, key=itemgetter(0)) - 1
            if above >= 0 and _is_below_its_title(entry, texts[above : above + 2]):
                place = texts[above][0]
        elif not entry.fragment or n == 0:
            # A link to a lost anchor can still stand for the top of a page that has no earlier one.
            place = 0
        elif (place := headings.get(bare_words(entry.title), -1)) < 0:
            continue
        starts[place].append(ChapterStart(entry.title, entry.depth))
    for at, item in enumerate(page):
        yield from starts.pop(at, [])
        yield item
    yield from starts.pop(0, [])


def _is_below_its_title(entry: TocEntry, around: list[tuple[int, TextBlock]]) -> bool:
    """Return whether a table-of-contents entry points just below its heading instead of at it."""
    above, *below = (bare_words(text.text) == bare_words(entry.title) for _, text in around)
    return above and not any(below)
