import base64
import errno
import io
import json
import math
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mutagen
import mutagen.flac
import mutagen.mp4
import numpy as np
import pytest
import soundfile
from PIL import Image

from zbook.audio import Audio, read_audio
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import Metadata
from zbook.pipeline.export.clip import write_audio
from zbook.pipeline.export.encode import (
    check_bitrate,
    choose_encoding,
    encode,
    longest_seconds,
    read_packets,
)
from zbook.pipeline.export.formats import flac
from zbook.pipeline.export.formats.table import FORMATS
from zbook.pipeline.export.mux import mux
from zbook.pipeline.export.tags import SYNTHETIC_NOTE, Tags, book_tags

LONG = "x" + "é" * 2000
AWKWARD = ('a=b; #1 \\ / "two"', "two\nlines", "第二章 🎧", "", "x", "Same", "Same", LONG)
BOOK = Metadata(
    "A/B; C=D \\ 🎧",
    "Ann Author",
    "de-AT",
    narrator="Nora",
    series="Loaves",
    series_part="2.5",
    description="Crust.\n" + "Crümb. " * 400 + "End.",
    date="1999-12-31",
    publisher="Oven & Sons",
)
every_format = pytest.mark.parametrize("format", FORMATS)


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    done = subprocess.run([name, *arguments], capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def probe(path):
    options = ["-v", "error", "-of", "json", "-show_chapters", "-show_format", "-show_streams"]
    found = json.loads(tool("ffprobe", *options, path))
    # An Ogg file's tags belong to its stream.
    tags = found["streams"][0].get("tags", {}) | found["format"].get("tags", {})
    found["tags"] = {name.lower(): text for name, text in tags.items()}
    found["titles"] = [chapter.get("tags", {}).get("title", "") for chapter in found["chapters"]]
    return found


def decode(path, rate):
    checked = ["-v", "error", "-err_detect", "crccheck+explode", "-i", path]
    return np.frombuffer(tool("ffmpeg", *checked, "-ar", str(rate), "-f", "f32le", "-"), "f4")


def encoded(samples, encoding):
    file = io.BytesIO()
    encode([samples], encoding, file)
    return lambda: read_packets(io.BytesIO(file.getvalue()))


def read_by_mutagen(path):
    """The title, the chapters' titles and the cover."""
    file = mutagen.File(path)
    tags = file.tags
    if path.suffix == ".m4b":
        titles = [chapter.title for chapter in file.chapters or []]
        return tags["©nam"][0], titles, bytes(tags["covr"][0])
    if path.suffix in (".mp3", ".wav"):

        def below(name):
            if table := tags.get(f"CTOC:{name}"):
                return [title for child in table.child_element_ids for title in below(child)]
            return [str(tags[f"CHAP:{name}"].sub_frames.get("TIT2", ""))]

        return str(tags["TIT2"]), below("toc"), tags["APIC:"].data
    count = sum(name.endswith("name") for name in tags.as_dict())
    titles = [tags[f"CHAPTER{index:03}NAME"][0] for index in range(count)]
    if path.suffix == ".flac":
        return tags["title"][0], titles, file.pictures[0].data
    picture = mutagen.flac.Picture(base64.b64decode(tags["metadata_block_picture"][0]))
    return tags["title"][0], titles, picture.data


@pytest.fixture(scope="module")
def tags():
    picture = io.BytesIO()
    Image.effect_noise((333, 510), 90).save(picture, "PNG")
    return book_tags(replace(BOOK, cover=picture.getvalue()))


@pytest.fixture
def write(tmp_path, tone):
    def run(format, tags):
        path, encoding = tmp_path / f"a: b.{format}", choose_encoding(format, 22050, 0)
        chapter = encoded(tone(0.1, encoding.rate), encoding)
        mux(path, encoding, tags, [chapter] * (len(tags.chapters) or 1))
        return path

    return run


@every_format
def test_tags_chapters_and_cover_are_read_back(write, tags, format):
    path = write(format, replace(tags, chapters=AWKWARD, track="3/12"))
    found = probe(path)
    # For an empty title in ID3, ffprobe shows the frame's name.
    assert found["titles"] == [title or "ch3" * (format in ("mp3", "wav")) for title in AWKWARD]
    expected = {
        "title": BOOK.title,
        "album": BOOK.title,
        "artist": "Ann Author",
        "genre": "Audiobook",
        "date": "1999-12-31",
        "language": "deu" if format == "mp3" else "de-AT",
        "comment": f"{BOOK.description}\n\n{SYNTHETIC_NOTE}",
        "track": "3" if format in ("opus", "flac") else "3/12",
    }
    if format != "wav":
        expected |= {"album_artist": "Ann Author", "composer": "Nora", "publisher": "Oven & Sons"}
        expected |= {"series": "Loaves", "series-part": "2.5"}
    if format in ("m4b", "mp3"):
        expected["description"] = BOOK.description
    if format == "m4b":
        expected["media_type"] = "2"
        assert found["streams"][0]["tags"]["language"] == "deu"
    assert {name: found["tags"].get(name) for name in expected} == expected
    [cover] = [stream for stream in found["streams"] if stream["disposition"]["attached_pic"]]
    assert (cover["codec_name"], cover["width"], cover["height"]) == ("mjpeg", 333, 510)
    # Of an m4b's chapters mutagen reads only the Nero list, whose titles hold 255 bytes.
    listed = [*AWKWARD[:-1], "x" + "é" * 125 + "… " if format == "m4b" else LONG]
    assert read_by_mutagen(path) == (BOOK.title, listed, tags.cover.jpeg)


def test_tagging_an_m4b_leaves_the_sound_in_place_after_the_index(write, tags, monkeypatch):
    def note_size_and_save(file, **options):
        sizes.append(Path(file.filename).stat().st_size)
        save(file, **options)

    sizes, save = [], mutagen.mp4.MP4.save
    monkeypatch.setattr(mutagen.mp4.MP4, "save", note_size_and_save)
    for each in Tags(), replace(tags, description="🎧" * 50_000, track="70000/70000"):
        content = write("m4b", each).read_bytes()
        assert len(content) == sizes.pop()
        assert content.index(b"moov") < content.rindex(b"mdat")


def test_a_disk_that_fills_while_an_m4b_is_tagged_is_reported(tmp_path, tone, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(mutagen.mp4, "resize_bytes", fail)
    with pytest.raises(ZbookError, match="No space left on device"):
        write_audio(tmp_path / "out/a.m4b", Audio(tone(0.1, 22050), 22050))
    assert not list((tmp_path / "out").iterdir())


def test_tags_past_the_limit_of_flac_are_refused(write):
    with pytest.raises(ZbookError, match="16 MB"):
        write("flac", Tags(title="x" * 2**24))


def test_the_table_loads_no_heavy_library():
    code = "import sys, zbook.pipeline.export.formats.table; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"av", "numpy", "mutagen"} & set(loaded)


def test_an_m4b_has_a_nero_list_of_255_chapters(write, tags):
    titles = ["é" * 128, *map(str, range(254))]
    path = write("m4b", replace(tags, chapters=tuple(titles)))
    assert read_by_mutagen(path)[1] == ["é" * 126 + "…", *titles[1:]]
    assert probe(path)["titles"] == titles


@every_format
def test_300_marks_lie_on_their_sound(tmp_path, tags, tone, sounds, format):
    encoding = choose_encoding(format, 44100 if format in ("opus", "flac") else 22050, 0)
    rate, random = encoding.rate, np.random.default_rng(6)
    kinds = [
        encoded(np.pad(tone(0.05, rate), (rate // 20, tail)), encoding)
        for tail in random.integers(rate // 20, rate // 6, 5)
    ]
    titles = [f"Chapter {number}" for number in range(300)]
    path = tmp_path / f"a.{format}"
    spans = mux(path, encoding, replace(tags, chapters=tuple(titles)), random.choice(kinds, 300))
    found, samples = probe(path), decode(path, rate)
    assert found["titles"] == titles
    assert read_by_mutagen(path)[1] == ([] if format == "m4b" else titles)
    starts = [start / 1000 for start, _ in spans]
    marks = [float(chapter["start_time"]) for chapter in found["chapters"]]
    assert marks == pytest.approx([0, *starts[1:]], abs=0.001)
    assert [start - 0.05 for start, _ in sounds(samples, rate)] == pytest.approx(starts, abs=0.003)
    assert len(samples) / rate == pytest.approx(spans[-1][1] / 1000, abs=0.002)
    assert mutagen.File(path).info.length == pytest.approx(len(samples) / rate, abs=0.06)


@pytest.mark.parametrize("format", ["opus", "flac"])
def test_chapters_past_1000_are_kept_and_rename_no_other(write, tags, format):
    titles = [str(number) for number in range(1020)]
    path = write(format, replace(tags, chapters=tuple(titles)))
    assert read_by_mutagen(path)[1] == titles
    assert probe(path)["titles"][:1000] == titles[:1000]


@pytest.mark.parametrize("rate", [22050, 11025, 20000])
def test_a_joined_flac_is_lossless_and_seekable(tmp_path, rate):
    encoding = choose_encoding("flac", rate, 0)
    chapter = np.random.default_rng(1).integers(-30000, 30000, 200 * 4096, np.int16)
    path = tmp_path / "a.flac"
    mux(path, encoding, Tags(), [encoded(chapter / np.float32(2**15), encoding)] * 2)
    # libsndfile reads through libFLAC, which checks each frame's number and checksums.
    assert np.array_equal(soundfile.read(path, dtype="int16")[0], np.tile(chapter, 2))
    late = soundfile.read(path, dtype="int16", start=len(chapter) + 600_000)[0]
    assert np.array_equal(late, chapter[600_000:])


def test_flac_frame_numbers_are_coded_like_utf8():
    for number in (0, 0x7F, 0x80, 0x7FF, 0x800, 0xD800, 0xFFFF, 0x10000, 0x10FFFF):
        assert flac._coded(number) == chr(number).encode(errors="surrogatepass")
    assert flac._coded(2**21) == b"\xf8\x88\x80\x80\x80"


@every_format
def test_an_empty_chapter_and_unstorable_text_do_no_harm(tmp_path, tone, format):
    encoding, path = choose_encoding(format, 22050, 0), tmp_path / f"a.{format}"
    chapters = [encoded(tone(seconds, encoding.rate), encoding) for seconds in (0.2, 0, 0.2)]
    tags = Tags(language="no such tongue", date="soon", chapters=("a\0b", "\ud800", "c"))
    mux(path, encoding, tags, chapters)
    assert probe(path)["titles"] == ["a\ufffdb", "\ufffd", "c"]


@pytest.mark.parametrize(
    ("format", "source", "kbps", "rate"),
    [
        ("mp3", 22050, 192, 44100),
        ("mp3", 44100, 24, 24000),
        ("mp3", 22050, None, 22050),
        ("m4b", 22050, 160, 32000),
        ("opus", 22050, 48, 24000),
    ],
)
def test_the_bit_rate_is_the_one_asked_for(format, source, kbps, rate):
    encoding = choose_encoding(format, source, 0, kbps)
    assert encoding.rate == rate
    noise = np.random.default_rng(2).normal(0, 0.1, 3 * rate).astype("f4")
    size = sum(map(len, encoded(noise, encoding)()))
    leeway = {"mp3": 0.06, "m4b": 0.12, "opus": 0.25}[format]
    assert size * 8 / 3000 == pytest.approx(kbps or 64, rel=leeway)
    assert size <= 3 * encoding.bytes_per_second


@pytest.mark.parametrize(
    ("format", "kbps", "advice"),
    [("mp3", 100, "96, 112"), ("m4b", 0, "16 to 256"), ("opus", 999, "256"), ("wav", 64, "Drop")],
)
def test_an_impossible_bit_rate_is_refused(format, kbps, advice):
    with pytest.raises(UsageError, match=advice):
        check_bitrate(format, kbps)


@pytest.mark.parametrize(
    ("hours", "kbps", "rate"),
    [(13, 64, 44100), (14, 64, 32000), (26, 64, 22050), (40, 64, 22050), (40, 192, 32000)],
)
def test_a_long_m4b_gets_the_rate_that_players_can_count_longest(hours, kbps, rate):
    assert choose_encoding("m4b", 44100, hours * 3600, kbps).rate == rate


def test_longest_files():
    hours = [longest_seconds(choose_encoding(format, 44100, 0)) / 3600 for format in FORMATS]
    assert hours == pytest.approx([13.5, math.inf, math.inf, 432.9, 13.5], abs=0.06)


def test_a_clip_can_be_opus(tmp_path, tone):
    write_audio(tmp_path / "a.opus", Audio(tone(1, 16000), 16000))
    samples = read_audio(tmp_path / "a.opus", 16000).samples
    assert len(samples) == pytest.approx(16000, abs=1000)
    assert np.abs(np.fft.rfft(samples[:16000])).argmax() == 440
