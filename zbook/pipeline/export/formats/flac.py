"""Writes a FLAC file from chapters that were encoded apart.

Each frame holds its number in the stream, under two checksums. No library joins streams without
encoding them again, so the numbers and checksums are mended here. The layout is RFC 9639's.
"""

import struct
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from pathlib import Path

import mutagen.flac

from zbook.errors import ZbookError
from zbook.pipeline.export.encode import Encoding, Packets
from zbook.pipeline.export.formats import vorbis
from zbook.pipeline.export.formats.table import FLAC_BLOCK
from zbook.pipeline.export.mux import Spans, spans_of
from zbook.pipeline.export.tags import Tags

# The signature, and the header of a last block that holds 34 bytes of stream information.
_FILE_START = b"fLaC\x80\0\0\x22"
_MOST_BLOCK_BYTES = 2**24 - 1
# Lets a tag editor make changes without moving the audio.
_SPARE_BYTES = 4096
_NUMBER_AT = 4
# An uncommon sample rate is spelled out after the frame's number.
_RATE_BYTES = {12: 1, 13: 2, 14: 2}
_CRC8, _CRC16 = 0x107, 0x18005
# After this many zero bits, the 16-bit checksum is back where it was.
_CRC16_PERIOD = 2**15 - 1


def write(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    count = len(chapters)
    untimed = _metadata(encoding.rate, tags, [0] * count, [(0, 0)] * count)
    start = len(untimed) + count + _SPARE_BYTES  # A chapter's time gains a digit at 100 hours.
    lengths, seek_points, number = [], [], 0
    with path.open("wb") as file:
        file.seek(start)
        for chapter in chapters:
            first = number
            seek_points.append((first * FLAC_BLOCK, file.tell() - start))
            for frame in chapter():
                file.write(_renumbered(frame, number))
                number += 1
            lengths.append((number - first) * FLAC_BLOCK)
        file.seek(0)
        file.write(_metadata(encoding.rate, tags, lengths, seek_points, start))
    return spans_of(lengths, encoding.rate)


def _metadata(
    rate: int, tags: Tags, lengths: list[int], seek_points: list[tuple[int, int]], size: int = 0
) -> bytes:
    """Return a FLAC file's header, with its seek table, tags and cover, padded to `size` bytes."""
    mono_16_bit = 15 << 36
    sound = rate << 44 | mono_16_bit | sum(lengths)
    # The frames' sizes and the sound's MD5 stay zero, which means that they are not known.
    bare = _FILE_START + struct.pack(">2H6xQ16x", FLAC_BLOCK, FLAC_BLOCK, sound)
    head, seek_table = BytesIO(bare), mutagen.flac.SeekTable(None)
    seek_table.seekpoints = [mutagen.flac.SeekPoint(*point, FLAC_BLOCK) for point in seek_points]
    comments = mutagen.flac.VCFLACDict()
    comments.vendor = "zbook"
    comments.extend(vorbis.comments(tags, spans_of(lengths, rate)).items())
    flac = mutagen.flac.FLAC(BytesIO(bare))
    flac.metadata_blocks += [seek_table, comments]
    if tags.cover:
        flac.add_picture(vorbis.picture(tags.cover))
    if any(len(block.write()) > _MOST_BLOCK_BYTES for block in flac.metadata_blocks):
        raise ZbookError("The titles and tags pass FLAC's limit of 16 MB. Shorten them.")
    flac.save(head, padding=lambda fit: max(size - len(bare) + fit.padding, 0))
    return head.getvalue()


def _renumbered(frame: bytes, number: int) -> bytes:
    leading_ones = 8 - (frame[_NUMBER_AT] ^ 0xFF).bit_length()
    number_end = _NUMBER_AT + (leading_ones or 1)
    body_at = number_end + _RATE_BYTES.get(frame[2] & 0xF, 0) + 1
    header = frame[:_NUMBER_AT] + _coded(number) + frame[number_end : body_at - 1]
    header += bytes([_crc(header, _CRC8)])
    body = frame[body_at:-2]
    # A CRC is linear, so the body need not be read: the change that the header makes to it
    # is carried past as many zeros.
    change = _past_zeros(_crc(header, _CRC16) ^ _crc(frame[:body_at], _CRC16), len(body))
    return header + body + (int.from_bytes(frame[-2:]) ^ change).to_bytes(2)


def _coded(number: int) -> bytes:
    """Encode a FLAC frame number in UTF-8's way. Python's codec rejects large numbers."""
    if number < 0x80:
        return bytes([number])
    more = (number.bit_length() - 2) // 5
    lead = 0xFF80 >> more & 0xFF | number >> 6 * more
    return bytes([lead, *[0x80 | number >> shift & 0x3F for shift in range(6 * more - 6, -1, -6)]])


def _crc(data: bytes, polynomial: int) -> int:
    crc, table, shift = 0, _byte_table(polynomial), polynomial.bit_length() - 9
    for byte in data:
        crc = table[crc >> shift ^ byte] ^ (crc & (1 << shift) - 1) << 8
    return crc


def _past_zeros(crc: int, zero_bytes: int) -> int:
    powers, shift, result = _crc16_powers(), 8 * zero_bytes % _CRC16_PERIOD, 0
    while crc:
        top = crc.bit_length() - 1
        result ^= powers[shift + top]
        crc ^= 1 << top
    return result


@cache
def _byte_table(polynomial: int) -> list[int]:
    return [_remainder(byte << polynomial.bit_length() - 1, polynomial) for byte in range(256)]


@cache
def _crc16_powers() -> list[int]:
    powers = [1]
    for _ in range(_CRC16_PERIOD + 16):
        powers.append(_remainder(powers[-1] << 1, _CRC16))
    return powers


def _remainder(value: int, polynomial: int) -> int:
    while (excess := value.bit_length() - polynomial.bit_length()) >= 0:
        value ^= polynomial << excess
    return value
