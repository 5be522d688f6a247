"""Writes an m4b.

mutagen writes the tags, because FFmpeg writes either standard atoms or free-form ones, never both.
"""

import os
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from mutagen import MutagenError
from mutagen.mp4 import MP4, Atoms, MP4Cover

from zbook.pipeline.export.encode import Encoding, Packets
from zbook.pipeline.export.mux import Spans, copy_packets, spans_of
from zbook.pipeline.export.tags import MOST_LISTED, Tags, storable

# The samples before a chapter's first real one.
_DELAY = 1024
_AUDIOBOOK = 2
_MOST_QUICKTIME_TITLE_BYTES = 2**16 - 1
_MOST_TRACKS = 2**16 - 1
_MOST_NERO_TITLE_BYTES = 255
_ELLIPSIS = "…".encode()
_ATOMS = {
    "©nam": "title",
    "©alb": "album",
    "©ART": "artist",
    "aART": "album_artist",
    "©wrt": "composer",
    "©nrt": "narrator",
    "©gen": "genre",
    "©grp": "grouping",
    "soal": "album_sort",
    "desc": "description",
    "ldes": "description",
    "©cmt": "comment",
    "©day": "date",
}
# These have no standard atom that audiobook apps read.
_FREE_FORM = ("series", "series-part", "publisher", "language")


def write(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    items = _items(tags)
    titles = [storable(title).encode()[:_MOST_QUICKTIME_TITLE_BYTES] for title in tags.chapters]
    # Players that find a Nero list prefer it to the chapter track, so it must be whole or absent.
    nero_fits = len(titles) <= MOST_LISTED
    options = {"brand": "M4B ", "movflags": "+faststart" + ("" if nero_fits else "+disable_chpl")}
    with av.open(str(path), "w", format="mp4", container_options=options) as container:
        # The tags lie before the sound. They replace this comment, so the sound need not move.
        container.metadata["comment"] = " " * _most_bytes(items)
        language = {"language": tags.language_code()}
        lengths = copy_packets(container, encoding, chapters, _DELAY, language)
        spans = spans_of(lengths, encoding.rate, _DELAY, _DELAY)
        container.set_chapters(
            [
                {
                    "id": index,
                    "start": start,
                    "end": end,
                    "time_base": Fraction(1, 1000),
                    "metadata": {"title": title.decode(errors="ignore")},
                }
                for index, (title, (start, end)) in enumerate(zip(titles, spans, strict=False))
            ]
        )
    if titles and nero_fits:
        _mend_nero_titles(path, titles)
    _save_items(path, items)
    return spans


def _items(tags: Tags) -> dict[str, Any]:
    texts = tags.texts()
    items: dict[str, Any] = {atom: texts[name] for atom, name in _ATOMS.items() if name in texts}
    for name in _FREE_FORM:
        if name in texts:
            items[f"----:com.apple.iTunes:{name.upper()}"] = texts[name].encode()
    items["stik"] = _AUDIOBOOK
    if tags.track:
        number, _, total = tags.track.partition("/")
        items["trkn"] = tuple(min(int(count or 0), _MOST_TRACKS) for count in (number, total))
    if tags.cover:
        items["covr"] = MP4Cover(tags.cover.jpeg)
    return items


def _most_bytes(items: dict[str, Any]) -> int:
    values = (item if isinstance(item, bytes) else str(item).encode() for item in items.values())
    # The headers of a free-form atom take up to 75 bytes.
    return sum(len(value) + 100 for value in values)


def _save_items(path: Path, items: dict[str, Any]) -> None:
    try:
        file = MP4(path)
        file.clear()
        file.update({atom: [item] for atom, item in items.items()})
        # By default, mutagen would move the sound to trim the padding.
        file.save(padding=lambda fit: fit.padding)
    except MutagenError as error:
        # mutagen wraps an error of the disk, which the caller explains to the user.
        raise error.__context__ or error from None


def _mend_nero_titles(path: Path, titles: list[bytes]) -> None:
    """Repair long titles in an MP4's Nero chapter list, which FFmpeg may cut in mid-character."""
    with path.open("r+b") as file:
        nero_list = Atoms(file)[b"moov", b"udta", b"chpl"]
        file.seek(nero_list.offset + 17)  # The size, name, version, flags and count.
        for title in titles:
            file.seek(9, os.SEEK_CUR)  # The start, and the title's length.
            if len(title) > _MOST_NERO_TITLE_BYTES:
                kept = title[: _MOST_NERO_TITLE_BYTES - len(_ELLIPSIS)].decode(errors="ignore")
                file.write((kept.encode() + _ELLIPSIS).ljust(_MOST_NERO_TITLE_BYTES))
            else:
                file.seek(len(title), os.SEEK_CUR)
