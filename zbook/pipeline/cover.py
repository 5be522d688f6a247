"""Converts cover pictures. Any exception is caught, as Pillow raises all kinds on a damaged one."""

import io
import logging
from contextlib import suppress
from dataclasses import dataclass, field

log = logging.getLogger(__name__)

LARGEST_COVER_MB = 50
_COVER_SIDE = 2400


@dataclass(frozen=True)
class Cover:
    jpeg: bytes = field(repr=False)
    width: int
    height: int


def bitmap_format(picture: bytes) -> str | None:
    """Return Pillow's name for the picture's format, judged by the header alone."""
    from PIL import Image

    with suppress(Exception):
        return Image.open(io.BytesIO(picture)).format
    return None


def prepare_cover(picture: bytes | None, side: int = _COVER_SIDE) -> Cover | None:
    """Return the picture as a baseline RGB JPEG, which every player shows, or None if unusable."""
    if not picture:
        return None
    from PIL import Image, ImageOps

    try:
        image: Image.Image = Image.open(io.BytesIO(picture))
        image.load()
        # In place, the picture is turned before faulty camera data can fail to be rewritten.
        with suppress(Exception):
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # Pillow would clip 16 bits of grey to white.
            image = image.convert("I").point(lambda level: level / 256)
        image = image.convert("RGBA")
    except Exception:
        log.warning("The cover is left out: it is damaged, too large or not a bitmap picture.")
        return None
    image.thumbnail((side, side))
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    jpeg = io.BytesIO()
    page.save(jpeg, "JPEG", quality=90)
    return Cover(jpeg.getvalue(), *page.size)
