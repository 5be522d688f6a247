import io
import json
import shutil
import subprocess
from contextlib import closing

import mutagen
import numpy as np
import pytest
import soundfile
from PIL import Image

from zbook.audio import Audio, read_audio
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import Metadata
from zbook.pipeline.export.audiobook import export_book
from zbook.pipeline.export.cache import ChapterCache
from zbook.pipeline.export.clip import write_audio
from zbook.pipeline.export.edition import Edition
from zbook.pipeline.export.encode import choose_encoding
from zbook.pipeline.export.layout import AudioChapter, lay_out
from zbook.pipeline.export.target import Target
from zbook.pipeline.master.settings import Gaps, Mastering

TITLES = ['One; a=b #1 \\ / "two"', "第二章 🎧", "é" * 200, "End"]
both_formats = pytest.mark.parametrize("format", ["m4b", "mp3"])


def probe(path):
    if not shutil.which("ffprobe"):
        pytest.skip("needs ffprobe")
    options = ["-v", "error", "-of", "json", "-show_chapters", "-show_format", "-show_streams"]
    return json.loads(subprocess.check_output(["ffprobe", *options, path]))


def picture(format, mode):
    file = io.BytesIO()
    Image.new(mode, (33, 51)).save(file, format)
    return file.getvalue()


@pytest.fixture
def cache(zbook_home):
    with closing(ChapterCache(zbook_home / "chapters")) as opened:
        yield opened


@pytest.fixture
def export(tone, passage, cache):
    def run(target, titles=TITLES, cover=None, chapter_ms=500, rate=22050, hook=lambda *_: None):
        takes = [passage(tone(0.1, rate), rate)]
        chapters = [AudioChapter(n, title, takes) for n, title in enumerate(titles, 1)]
        metadata = Metadata("A/B: Ünï", "Ann Author", "en", cover, "Nora")
        edition = Edition(target, Gaps(chapter_ms=chapter_ms), Mastering())
        return export_book(lay_out(edition, metadata, chapters), hook, cache, "book")

    return run


@both_formats
def test_chapters_tags_and_cover(tmp_path, export, format):
    path = tmp_path / f"a: b.{format}"
    seconds = export(Target(path, format, False), cover=picture("PNG", "RGBA"))
    found = probe(path)
    assert [chapter["tags"]["title"] for chapter in found["chapters"]] == TITLES
    assert float(found["format"]["duration"]) == pytest.approx(seconds, abs=0.06)
    expected = {
        "title": "A/B: Ünï",
        "album": "A/B: Ünï",
        "artist": "Ann Author",
        "composer": "Nora",
    }
    assert found["format"]["tags"].items() >= expected.items()
    [cover] = [stream for stream in found["streams"] if stream["disposition"]["attached_pic"]]
    assert (cover["codec_name"], cover["width"], cover["height"]) == ("mjpeg", 33, 51)
    tags = mutagen.File(path).tags
    assert tags["stik"] == [2] if format == "m4b" else len(tags.getall("CHAP")) == 4


@both_formats
@pytest.mark.parametrize(("count", "rate"), [(260, 22050), (20, 44100)])
def test_marks_do_not_drift(tmp_path, export, sounds, format, count, rate):
    path = tmp_path / f"a.{format}"
    titles = [str(n) + "x" * (n % 7) for n in range(count)]
    export(Target(path, format, False), titles, chapter_ms=100, rate=rate)
    chapters = probe(path)["chapters"]
    assert [chapter["tags"]["title"] for chapter in chapters] == titles
    starts = [start for start, _ in sounds(read_audio(path, rate).samples, rate)]
    marks = [float(chapter["start_time"]) + 0.02 for chapter in chapters]
    # The first mark is at zero, before what is left of the mp3 encoder's delay.
    assert starts[0] == pytest.approx(marks[0], abs=0.035)
    assert starts[1:] == pytest.approx(marks[1:], abs=0.008)
    if format == "mp3":
        listed = [
            e for toc in mutagen.File(path).tags.getall("CTOC") for e in toc.child_element_ids
        ]
        assert len({entry for entry in listed if entry.startswith("ch")}) == count


@both_formats
def test_split_announces_each_file_before_it_takes_its_name(tmp_path, export, format):
    announced = {}

    def hook(path, scratch):
        assert not path.exists()
        announced[path] = scratch.read_bytes()

    export(Target(tmp_path / "out", format, True), cover=picture("GIF", "P"), hook=hook)
    paths = sorted((tmp_path / "out").iterdir())
    assert announced == {path: path.read_bytes() for path in paths}
    tags = [probe(path)["format"]["tags"] for path in paths[:-1]]
    assert [(int(tag["track"]), tag["title"]) for tag in tags] == list(enumerate(TITLES, 1))


def test_a_refusal_keeps_the_old_file(tmp_path, export):
    def refuse(*_):
        raise ZbookError("not ours")

    path = tmp_path / "out" / "a.m4b"
    path.parent.mkdir()
    path.write_text("old")
    with pytest.raises(ZbookError, match="not ours"):
        export(Target(path, "m4b", False), hook=refuse)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@both_formats
def test_a_take_damaged_midway_leaves_no_file(tmp_path, tone, passage, cache, format):
    chapters = [AudioChapter(n, "T", [passage(tone(1))]) for n in range(1, 4)]
    damaged = chapters[1].takes[0].take
    damaged.write_bytes(damaged.read_bytes()[:3000])
    target = Target(tmp_path / "out" / f"a.{format}", format, False)
    layout = lay_out(Edition(target, Gaps(), Mastering()), Metadata("T", None, "en"), chapters)
    with pytest.raises(ZbookError, match="damaged"):
        export_book(layout, lambda *_: None, cache, "book")
    assert not list(target.path.parent.iterdir())


def test_an_unusable_cover_is_left_out(tmp_path, export, caplog):
    export(Target(tmp_path / "a.m4b", "m4b", False), cover=b"<svg/>")
    assert "cover is left out" in caplog.text
    assert "covr" not in mutagen.File(tmp_path / "a.m4b").tags


@pytest.mark.parametrize(("hours", "rate"), [(13, 44100), (14, 32000), (26, 22050), (40, 22050)])
def test_a_long_m4b_gets_a_rate_that_players_can_count(hours, rate):
    assert choose_encoding("m4b", 44100, hours * 3600).rate == rate


@pytest.mark.parametrize("format", ["wav", "flac", "mp3", "m4b"])
def test_write_audio(tmp_path, tone, format):
    write_audio(tmp_path / f"a.{format}", Audio(tone(1, 16000), 16000))
    samples = read_audio(tmp_path / f"a.{format}", 16000).samples
    assert len(samples) == pytest.approx(16000, abs=1600)
    assert np.abs(np.fft.rfft(samples[:16000])).argmax() == 440
    assert samples[999:15000].std() == pytest.approx(0.3 / 2**0.5, rel=0.06)


def test_an_exact_wav_holds_the_samples(tmp_path, tone):
    write_audio(tmp_path / "a.wav", Audio(tone(0.1, level=1.5), 22050), exact=True)
    assert np.array_equal(soundfile.read(tmp_path / "a.wav")[0], tone(0.1, level=1.5))


def test_write_audio_needs_a_known_extension(tmp_path, tone):
    with pytest.raises(UsageError, match=r"\.wav"):
        write_audio(tmp_path / "a.txt", Audio(tone(0.1), 22050))
