import io
import random
import struct
import subprocess
import sys

import pytest
from PIL import Image, ImageColor

from zbook.pipeline.cover import bitmap_format, prepare_cover

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

LYING_DOWN = struct.pack("<HHII", 0x112, 3, 1, 6)
RESOLUTION_AS_TEXT = struct.pack("<HHI4s", 0x11A, 2, 2, b"a")


def exif(count, *fields):
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, count) + b"".join(fields) + bytes(4)


def picture(format, **options):
    Image.new("RGB", (30, 20), "teal").save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("camera_data", "size"),
    [
        (exif(1, LYING_DOWN), (20, 30)),
        (exif(2, LYING_DOWN, RESOLUTION_AS_TEXT), (20, 30)),
        (exif(5), (30, 20)),
        (b"Exif\0\0not what it claims", (30, 20)),
    ],
)
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_faulty_camera_data_does_not_cost_the_cover(format, camera_data, size):
    cover = prepare_cover(picture(format, exif=camera_data))
    assert Image.open(io.BytesIO(cover.jpeg)).size == (cover.width, cover.height) == size


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "AVIF"])
def test_a_damaged_picture_gives_a_cover_or_a_warning(format, monkeypatch, caplog):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000)
    chance, whole = random.Random(1), picture(format)
    shown = Image.open(io.BytesIO(prepare_cover(whole).jpeg))
    assert shown.size == (30, 20)
    assert shown.getpixel((15, 10)) == pytest.approx(ImageColor.getrgb("teal"), abs=4)
    refused = 0
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        if cover := prepare_cover(bytes(damaged)):
            assert bitmap_format(bytes(damaged)) and bitmap_format(cover.jpeg) == "JPEG"
            assert Image.open(io.BytesIO(cover.jpeg)).size == (cover.width, cover.height)
        else:
            refused += 1
    assert 0 < refused < 150
    assert caplog.text.count("The cover is left out") == refused


def test_the_command_keeps_pillows_remarks_off_the_screen(tmp_path):
    (tmp_path / "cover.jpg").write_bytes(picture("JPEG", exif=exif(5)))
    (tmp_path / "a.txt").write_text("Ann went home.")
    command = [sys.executable, "-m", "zbook", "render", "a.txt", "--cover", "cover.jpg"]
    run = subprocess.run([*command, "--language", "en"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0 and b"EXIF" not in run.stderr
