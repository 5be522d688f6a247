"""Decodes a text file, whatever encoding it was saved in."""

from contextlib import suppress
from pathlib import Path

import chardet

from zbook.errors import ZbookError
from zbook.pipeline.read.blocks import tidy
from zbook.pipeline.read.limits import LARGEST_TEXT_MB

# Given all the encodings that chardet knows, a rare one can win on a short text.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (866, 874, 932, 949, *range(1250, 1259))),
    *("iso8859-1", "iso8859-2", "mac-roman", "koi8-r", "koi8-u"),
    *("gb18030", "big5hkscs", "euc_jis_2004", "iso2022_jp_2"),
]


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(LARGEST_TEXT_MB * 10**6 + 1)
    if len(data) > LARGEST_TEXT_MB * 10**6:
        raise ZbookError(f"{path} is over the limit of {LARGEST_TEXT_MB} MB for text. Split it up.")
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
    )
    with suppress(UnicodeDecodeError):
        if found["encoding"]:
            return data.decode(found["encoding"])
    raise ZbookError(f"{path} is not text or an EPUB. Save it as UTF-8 text and try again.")


def name_as_title(path: Path) -> str:
    """Return the file's stem as a title, with any bytes that are not text replaced."""
    return tidy(path.stem.encode(errors="replace").decode())
