"""Finds the books in the files and folders that a command names."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from zbook.api import StrPath
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.read import readers

log = logging.getLogger(__name__)

MOST_BOOKS = 1000
MOST_ENTRIES = 100_000
# Whole names only: "License to Kill" is a book. Audiobookshelf keeps desc.txt and reader.txt.
_NO_BOOK = re.compile(
    r"(?i)(read[ _-]?me|licen[cs]es?|copying|copyright|lexicon)"
    r"([._-]([a-z]{2}|mit|(apache|bsd|l?gpl|cc)[\w.-]*))?\.\w+|(desc|reader)\.txt"
)


@dataclass(frozen=True)
class Shelf:
    books: list[Path]
    has_folder: bool

    @property
    def is_one_book(self) -> bool:
        return len(self.books) == 1 and not self.has_folder


def find_books(given: StrPath | Iterable[StrPath], lexicon: StrPath | None) -> Shelf:
    """Return each book once. A file that is named counts as a book, whatever its suffix."""
    books, has_folder, walk = dict[str, Path](), False, _Walk(lexicon)
    named = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not named:
        raise UsageError("Name at least one book.")
    if "" in named:  # As from a shell variable that is not set. Path("") is the current folder.
        raise UsageError("A book's name is empty. Name a file or a folder.")
    for path in map(Path, named):
        is_shelf = _is_shelf(path)
        has_folder |= is_shelf
        for book in walk.books_in(path) if is_shelf else [path]:
            books.setdefault(os.path.realpath(book), book)
            if len(books) > MOST_BOOKS:
                raise UsageError(f"One run takes up to {MOST_BOOKS:,} books. Name fewer at a time.")
    if not books:
        *others, last = (reader.name for reader in readers.READERS)
        raise ZbookError(
            f"There are no books in {', '.join(map(str, named))}. "
            f"zbook looks for {', '.join(others)} and {last} files, by their extensions."
        )
    if walk.left_out:
        kinds = ", ".join(f"{count} {kind}" for kind, count in walk.left_out.most_common(8))
        log.info("Not taken for books: %s.", kinds)
    return Shelf(list(books.values()), has_folder)


class _Walk:
    def __init__(self, lexicon: StrPath | None) -> None:
        self.left_out = Counter[str]()
        self._lexicon = None if lexicon is None else os.path.realpath(lexicon)
        self._visited, self._entries = set[str](), 0

    def books_in(self, shelf: Path) -> Iterator[Path]:
        """Yield the books under a folder, and each unlistable folder so that it is reported."""
        waiting = [(shelf, True)]
        while waiting:
            path, is_folder = waiting.pop()
            if not is_folder:
                yield path
            elif (real := os.path.realpath(path)) not in self._visited:
                self._visited.add(real)
                try:
                    waiting += reversed(self._books_and_folders(self._list(path)))
                except OSError:
                    yield path

    def _list(self, folder: Path) -> list[Path]:
        # Word leaves a "~$" file beside each open document.
        paths = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
        self._entries += len(paths)
        if self._entries > MOST_ENTRIES:
            raise UsageError(
                f"A shelf holds up to {MOST_ENTRIES:,} files and folders. Name a smaller folder."
            )
        return sorted(paths, key=_natural_order)

    def _books_and_folders(self, paths: list[Path]) -> list[tuple[Path, bool]]:
        """Return the paths that are books or folders, each with whether it is a folder."""
        readable = {path for path in paths if self._is_readable_book(path)}
        stems = {path.stem.casefold() for path in readable}
        # A browser saves the frames of a page in such a folder.
        frames = {f"{p.stem}_files" for p in readable if p.suffix.lower() in readers.HTML.suffixes}
        chosen = []
        for path in paths:
            if _is_shelf(path):
                if path.name not in frames:
                    chosen.append((path, True))
            elif path in readable or (_is_unreadable(path) and path.stem.casefold() not in stems):
                chosen.append((path, False))
            else:
                self.left_out[path.suffix.lower() or "with no extension"] += 1
        return chosen

    def _is_readable_book(self, path: Path) -> bool:
        suffix = path.suffix.lower()
        if suffix not in readers.READABLE_SUFFIXES or path.is_dir():
            return False
        is_no_book = suffix in readers.TEXT_SUFFIXES and _NO_BOOK.fullmatch(path.name)
        return not is_no_book and os.path.realpath(path) != self._lexicon


def _is_shelf(path: Path) -> bool:
    """Return whether `path` is a folder to search for books, not itself an unzipped book."""
    is_bundle = path.suffix.lower() in (".epub", ".ibooks", ".pages")
    return path.is_dir() and not (is_bundle or os.path.lexists(path / "META-INF/container.xml"))


def _is_unreadable(path: Path) -> bool:
    is_other_format = path.suffix.lower() in readers.UNREADABLE_SUFFIXES
    return (is_other_format and not _NO_BOOK.fullmatch(path.name)) or path.is_dir()


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name
