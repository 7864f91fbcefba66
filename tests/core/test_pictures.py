import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from viscoref.core.errors import RecordError
from viscoref.core.pictures import PICTURE_SUFFIXES, decode_picture

RED = (200, 30, 30)
WHITE = (255, 255, 255)


def saved(picture, kind, **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


def noise():
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 40, 3), dtype=np.uint8))


def colour(content):
    picture = decode_picture(content, "picture")
    assert picture.mode == "RGB"
    return picture.getpixel((0, 0))


def png_that_claims(width, height):
    """A valid header before the pixels of a 1x1 picture, so only a check of the header can name the size."""
    content = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize("suffix", sorted(PICTURE_SUFFIXES))
def test_every_listed_suffix_decodes(suffix):
    content = saved(Image.new("RGB", (16, 8), RED), Image.registered_extensions()[suffix])
    assert colour(content) == pytest.approx(RED, abs=3)


@pytest.mark.parametrize(
    ("picture", "kind", "expected"),
    [
        (Image.new("L", (8, 8), 90), "JPEG", (90, 90, 90)),
        (Image.new("1", (8, 8), 1), "PNG", WHITE),
        (Image.new("I;16", (8, 8), 90 * 257), "PNG", (90, 90, 90)),
        (Image.new("I;16B", (8, 8), 90 * 256 + 1), "TIFF", (90, 90, 90)),
        (Image.new("RGB", (8, 8), RED).quantize(), "PNG", RED),
        (Image.new("RGB", (8, 8), RED).convert("CMYK"), "JPEG", RED),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "WEBP", WHITE),
        (Image.new("RGBA", (8, 8), (255, 0, 0, 128)), "PNG", (255, 127, 127)),
        (Image.new("LA", (8, 8), (0, 128)), "PNG", (127, 127, 127)),
    ],
)
def test_colour_modes_keep_their_look(picture, kind, expected):
    assert colour(saved(picture, kind)) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(("mode", "key"), [("P", 0), ("L", 0), ("I;16", 0), ("RGB", (0, 0, 0))])
def test_a_transparent_colour_becomes_white(mode, key):
    assert colour(saved(Image.new(mode, (8, 8)), "PNG", transparency=key)) == WHITE


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = saved(noise(), kind, exif=exif)
    picture = decode_picture(content, "turned")
    assert picture.size == ((24, 40) if orientation > 4 else (40, 24))
    assert np.array_equal(picture, ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert np.array_equal(picture, ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"Exif\0\0nonsense", b"Exif\0\0II*\0"])
def test_unreadable_exif_does_not_cost_the_picture(kind, exif):
    assert decode_picture(saved(noise(), kind, exif=exif), "odd").size == (40, 24)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_a_truncated_file_is_refused(kind):
    content = saved(noise(), kind)
    with pytest.raises(RecordError, match=r"^half is damaged or cut short"):
        decode_picture(content[: len(content) * 3 // 4], "half")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a JPEG"),
        (b"<html>Not found</html>", "not a JPEG"),
        (saved(noise(), "EPS"), "not a JPEG"),
        (saved(Image.new("F", (8, 8)), "TIFF"), "32-bit"),
        (png_that_claims(10_001, 10_000), "100 megapixels"),
        (png_that_claims(60_000, 60_000), "100 megapixels"),
        (png_that_claims(201, 10), "20:1"),
        (png_that_claims(10, 201), "20:1"),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_file_and_the_cause(content, cause):
    with pytest.raises(RecordError, match=rf"^bad\.png .*{cause}"):
        decode_picture(content, "bad.png")


def test_the_narrowest_allowed_picture_decodes():
    assert decode_picture(saved(Image.new("L", (200, 10)), "PNG"), "strip").size == (200, 10)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF"])
def test_changed_bytes_give_a_picture_or_one_line(kind):
    draw = random.Random(0)
    for _ in range(50):
        content = bytearray(saved(noise(), kind))
        content[draw.randrange(200)] = draw.randrange(256)
        try:
            assert decode_picture(bytes(content), "changed").mode == "RGB"
        except RecordError as error:
            assert "\n" not in str(error)
