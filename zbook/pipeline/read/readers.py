"""Lists the input formats, and chooses the reader for a file.

To add a format, write a module with `read(path, keep) -> Source` and give it a row in READERS.
The help imports this table, so a reader is imported only when a file needs it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from zbook.errors import ZbookError


@dataclass(frozen=True)
class Reader:
    name: str
    suffixes: tuple[str, ...]
    module: str
    signature: bytes | None = None
    """A pattern that the first bytes of such a file match, whatever its suffix."""
    is_text: bool = True
    """Whether the files are text, so that one in a folder may be a README and not a book."""

    def accepts(self, suffix: str, start: bytes) -> bool:
        return suffix in self.suffixes or bool(self.signature and re.match(self.signature, start))


TEXT = Reader("text", (".txt", ".text"), "zbook.pipeline.read.plain.reader")
HTML = Reader(
    "HTML",
    (".html", ".htm", ".xhtml"),
    "zbook.pipeline.read.html.reader",
    rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)",
)
READERS = (
    Reader("EPUB", (".epub", ".kepub"), "zbook.pipeline.read.epub.reader", b"PK\x03\x04", False),
    TEXT,
    Reader("Markdown", (".md", ".markdown", ".mdown", ".mkd"), "zbook.pipeline.read.markdown"),
    HTML,
)
READABLE_SUFFIXES = {suffix for reader in READERS for suffix in reader.suffixes}
TEXT_SUFFIXES = {suffix for reader in READERS if reader.is_text for suffix in reader.suffixes}

REFUSED_SIGNATURES = {"PDF": rb"%PDF", "MOBI": rb"(?s).{60}BOOKMOBI", "RTF": rb"\{\\rtf"}
REFUSED_SUFFIXES = {
    *(".pdf", ".mobi", ".azw", ".azw3", ".kfx", ".doc", ".docx", ".odt", ".rtf", ".fb2"),
    *(".djvu", ".cbz", ".lit", ".pages"),
}
UNREADABLE_SUFFIXES = {".acsm", ".azw4", ".cbr", ".ibooks", ".pdb", ".prc", *REFUSED_SUFFIXES}
"""Such a file in a folder counts as a book, so that the user is told if it cannot be read."""


def choose_reader(path: Path) -> Reader:
    """Return the first reader that accepts the file. Plain text is the last resort."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ZbookError(f"{path} is a pipe or a device. Save the book to a file first.")
    with path.open("rb") as file:
        start, suffix = file.read(256), path.suffix.lower()
    if not start:
        raise ZbookError(f"{path} is empty. Download or save the book again.")
    if suffix == ".acsm":
        raise ZbookError(f"{path} is a ticket for a book with DRM. Use a copy without it.")
    name = next((n for n, pattern in REFUSED_SIGNATURES.items() if re.match(pattern, start)), None)
    if name or suffix in REFUSED_SUFFIXES:
        raise ZbookError(
            f"{path} is {name or suffix[1:].upper()}, which zbook does not read. "
            "Convert it to EPUB first, as Calibre does with `ebook-convert BOOK book.epub`."
        )
    return next((r for r in READERS if r is not TEXT and r.accepts(suffix, start)), TEXT)
