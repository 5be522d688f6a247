"""Writes an mp3."""

from collections.abc import Sequence
from pathlib import Path

import av

from zbook.pipeline.export.encode import Encoding, Packets
from zbook.pipeline.export.formats import id3
from zbook.pipeline.export.mux import Spans, copy_packets, spans_of
from zbook.pipeline.export.tags import Tags

# The samples before a chapter's first real one, and how many of them a player skips.
_DELAY, _SKIP = 1105, 529


def write(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    options = {"id3v2_version": "3", "metadata_header_padding": str(id3.frames_size(tags))}
    with av.open(str(path), "w", format="mp3", container_options=options) as container:
        lengths = copy_packets(container, encoding, chapters, _SKIP)
    spans = spans_of(lengths, encoding.rate, _DELAY, _SKIP)
    # The first mark takes in what is left of the delay, so that all of the file is in a chapter.
    id3.fill_tag(path, tags, [(0, spans[0][1]), *spans[1:]])
    return spans
