"""Joins encoded chapters into one tagged file, by copying their packets."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from importlib import import_module
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from zbook.pipeline.export.encode import Encoding, Packets
from zbook.pipeline.export.formats.table import FORMATS
from zbook.pipeline.export.tags import Tags

if TYPE_CHECKING:
    from av.container import OutputContainer

Spans = list[tuple[int, int]]
"""Each chapter's start and end, in milliseconds."""


def mux(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    """Join encoded chapters into one tagged file, and return each one's start and end in ms."""
    writer = import_module(f"{__package__}.formats.{FORMATS[encoding.format].writer}")
    return writer.write(path.absolute(), encoding, tags, chapters)


def copy_packets(
    container: OutputContainer,
    encoding: Encoding,
    chapters: Sequence[Packets],
    skip: int,
    metadata: dict[str, str] | None = None,
) -> list[int]:
    """Append encoded chapters to `container` as one stream, and return each one's sample count."""
    import av

    # This encoder gets no sound. It is there to describe the stream in the header.
    stream = container.add_stream(encoding.codec, rate=encoding.rate)
    assert isinstance(stream, av.AudioStream)
    encoding.configure(stream.codec_context)
    stream.metadata.update(metadata or {})
    container.start_encoding()
    step, tick = stream.codec_context.frame_size, Fraction(1, encoding.rate)
    lengths, position = [], -skip
    for chapter in chapters:
        first = position
        for data in chapter():
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.duration = stream, tick, step
            packet.pts = packet.dts = position
            packet.is_keyframe = True
            container.mux_one(packet)
            position += step
        lengths.append(position - first)
    return lengths


def spans_of(lengths: Iterable[int], rate: int, delay: int = 0, skip: int = 0) -> Spans:
    """Return each chapter's start and end in milliseconds, given its encoded length in samples.

    An encoder pads each chapter, so the lengths of the sound that went in would drift. It puts
    `delay` samples before the first real one, and a player drops `skip` at the file's start.
    """
    *starts, end = accumulate(lengths, initial=-skip)
    edges = [*(start + delay for start in starts), end]
    return list(pairwise(round(edge * 1000 / rate) for edge in edges))
