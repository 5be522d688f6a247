"""Encoded chapters to one tagged file, by copying their packets."""

from base64 import b64encode
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from zbook.pipeline.export.encode import OPUS_PACKET_MS, Encoding, Packets
from zbook.pipeline.export.formats import id3, mp4, vorbis
from zbook.pipeline.export.formats.flac import write_flac
from zbook.pipeline.export.formats.wav import write_wav
from zbook.pipeline.export.spans import Spans, spans_of
from zbook.pipeline.export.tags import MOST_LISTED, Tags, storable

if TYPE_CHECKING:
    import av
    from av.container import OutputContainer

# Samples that an encoder puts before a chapter's first real one. Players skip them at the start
# of a file, but in an mp3 only the decoder's share.
_AAC_DELAY = 1024
_MP3_DELAY, _MP3_SKIP = 1105, 529
_OPUS_DELAY_SECONDS = Fraction(312, 48000)
_MOST_QUICKTIME_TITLE_BYTES = 2**16 - 1


def mux(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    """Write the file. A chapter's sample at time t is heard at the start of its span plus t."""
    writers = {
        "m4b": _write_m4b,
        "mp3": _write_mp3,
        "opus": _write_opus,
        "flac": write_flac,
        "wav": write_wav,
    }
    return writers[encoding.format](path.absolute(), encoding, tags, chapters)


def _write_m4b(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    import av

    titles = [storable(title).encode()[:_MOST_QUICKTIME_TITLE_BYTES] for title in tags.chapters]
    # Players that find a Nero list prefer it to the chapter track, so it must be whole or absent.
    nero_fits = len(titles) <= MOST_LISTED
    options = {"brand": "M4B ", "movflags": "+faststart" + ("" if nero_fits else "+disable_chpl")}
    with av.open(str(path), "w", format="mp4", container_options=options) as container:
        container.metadata["comment"] = " " * mp4.room_for(tags)
        stream = _start(container, encoding, {"language": tags.language_code()})
        lengths = _copy_packets(container, stream, chapters, _AAC_DELAY)
        spans = spans_of(lengths, encoding.rate, _AAC_DELAY, _AAC_DELAY)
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
    mp4.fill_tags(path, tags)
    if titles and nero_fits:
        mp4.mend_nero_titles(path, titles)
    return spans


def _write_mp3(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    import av

    options = {"id3v2_version": "3", "metadata_header_padding": str(id3.room_for(tags))}
    with av.open(str(path), "w", format="mp3", container_options=options) as container:
        lengths = _copy_packets(container, _start(container, encoding, {}), chapters, _MP3_SKIP)
    spans = spans_of(lengths, encoding.rate, _MP3_DELAY, _MP3_SKIP)
    # The first mark takes in what is left of the delay, so that all of the file is in a chapter.
    id3.fill_tag(path, tags, [(0, spans[0][1]), *spans[1:]])
    return spans


def _write_opus(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    import av

    delay = int(_OPUS_DELAY_SECONDS * encoding.rate)
    # The marks come before the sound, so the packets are counted first.
    step = encoding.rate * OPUS_PACKET_MS // 1000
    lengths = [step * sum(1 for _ in chapter()) for chapter in chapters]
    spans = spans_of(lengths, encoding.rate, delay, delay)
    comments = vorbis.comments(tags, spans)
    if tags.cover:
        comments["METADATA_BLOCK_PICTURE"] = b64encode(vorbis.picture(tags.cover)).decode()
    with av.open(str(path), "w", format="opus") as container:
        _copy_packets(container, _start(container, encoding, comments), chapters, delay)
    return spans


def _start(
    container: OutputContainer, encoding: Encoding, metadata: dict[str, str]
) -> av.AudioStream:
    import av

    # This encoder gets no sound. It is there to describe the stream in the header.
    stream = container.add_stream(encoding.codec, rate=encoding.rate)
    assert isinstance(stream, av.AudioStream)
    encoding.configure(stream.codec_context)
    stream.metadata.update(metadata)
    container.start_encoding()
    return stream


def _copy_packets(
    container: OutputContainer, stream: av.AudioStream, chapters: Sequence[Packets], skip: int
) -> list[int]:
    """Gives the number of samples in each chapter's packets."""
    import av

    step, tick = stream.codec_context.frame_size, Fraction(1, stream.codec_context.sample_rate)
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
