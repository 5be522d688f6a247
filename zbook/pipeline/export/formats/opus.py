"""Writes Opus in an Ogg file."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import av

from zbook.pipeline.export.encode import Encoding, Packets
from zbook.pipeline.export.formats import vorbis
from zbook.pipeline.export.formats.table import OPUS_PACKET_MS
from zbook.pipeline.export.mux import Spans, copy_packets, spans_of
from zbook.pipeline.export.tags import Tags

# The samples before a chapter's first real one.
_DELAY_AT_48_KHZ = 312


def write(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    delay = _DELAY_AT_48_KHZ * encoding.rate // 48000
    # The marks come before the sound, so the packets are counted first.
    step = encoding.rate * OPUS_PACKET_MS // 1000
    lengths = [step * sum(1 for _ in chapter()) for chapter in chapters]
    spans = spans_of(lengths, encoding.rate, delay, delay)
    # FFmpeg writes the comments, since adding them afterwards would move every page of sound.
    comments = vorbis.comments(tags, spans)
    if tags.cover:
        comments["METADATA_BLOCK_PICTURE"] = b64encode(vorbis.picture(tags.cover).write()).decode()
    with av.open(str(path), "w", format="opus") as container:
        copy_packets(container, encoding, chapters, delay, comments)
    return spans
