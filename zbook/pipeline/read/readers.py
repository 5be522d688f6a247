"""Lists the input formats, and chooses the reader for a file.

To add a format, write a module with `read(path, keep) -> Source` and give it a row in READERS.
A row names its module in a string, so that listing the formats imports no parser.
"""

import re
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from zbook.errors import ZbookError


@dataclass(frozen=True)
class Reader:
    name: str
    suffixes: tuple[str, ...]
    module: str
    """The module's name within this package."""
    _: KW_ONLY
    is_text: bool
    """False for a binary format such as a ZIP. A text file in a folder may be only a README."""
    signature: bytes | None = None
    """A pattern for the first bytes, which recognises a file that has the wrong suffix."""


TEXT = Reader("text", (".txt", ".text"), "plain.reader", is_text=True)
HTML = Reader(
    "HTML",
    (".html", ".htm", ".xhtml"),
    "html.reader",
    is_text=True,
    signature=rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)",
)
READERS = (
    Reader("EPUB", (".epub", ".kepub"), "epub.reader", is_text=False, signature=b"PK\x03\x04"),
    TEXT,
    Reader("Markdown", (".md", ".markdown", ".mdown", ".mkd"), "markdown", is_text=True),
    HTML,
)
READABLE_SUFFIXES = {suffix for reader in READERS for suffix in reader.suffixes}
TEXT_SUFFIXES = {suffix for reader in READERS if reader.is_text for suffix in reader.suffixes}

# These other book formats are refused by name, unless a row in READERS has their suffix.
_OTHER_SIGNATURES = {".pdf": rb"%PDF", ".mobi": rb"(?s).{60}BOOKMOBI", ".rtf": rb"\{\\rtf"}
_OTHER_SUFFIXES = {
    *(".pdf", ".mobi", ".azw", ".azw3", ".kfx", ".doc", ".docx", ".odt", ".rtf", ".fb2"),
    *(".djvu", ".cbz", ".lit", ".pages"),
}
UNREADABLE_SUFFIXES = {".acsm", ".azw4", ".cbr", ".ibooks", ".pdb", ".prc", *_OTHER_SUFFIXES}
"""Such a file in a folder counts as a book, so that the user is told if it cannot be read."""


def choose_reader(path: Path) -> Reader:
    """Return the reader for a file, by its suffix and its first bytes. The default is text."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ZbookError(f"{path} is a pipe or a device. Save the book to a file first.")
    with path.open("rb") as file:
        start, suffix = file.read(256), path.suffix.lower()
    if not start:
        raise ZbookError(f"{path} is empty. Download or save the book again.")
    if suffix == ".acsm":
        raise ZbookError(f"{path} is a ticket for a book with DRM. Use a copy without it.")
    suffix = next((s for s, sign in _OTHER_SIGNATURES.items() if re.match(sign, start)), suffix)
    named = next((reader for reader in READERS if suffix in reader.suffixes), None)
    if named is None and suffix in _OTHER_SUFFIXES:
        raise ZbookError(
            f"{path} is {suffix[1:].upper()}, which zbook does not read. "
            "Convert it to EPUB first, as Calibre does with `ebook-convert BOOK book.epub`."
        )
    # Many binary formats are ZIP files, which only the suffix tells apart.
    if named and not named.is_text:
        return named
    found = next((r for r in READERS if r.signature and re.match(r.signature, start)), None)
    if found and (named in (None, TEXT) or not found.is_text):
        return found
    return named or TEXT
