"""Pictures as people save them, decoded to upright RGB."""

import io
import struct
import warnings
from collections.abc import Callable

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from viscoref.core.errors import RecordError

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"})
MAX_PICTURE_BYTES = 256 << 20
MAX_MEGAPIXELS = 100
MAX_ASPECT_RATIO = 20

# Left alone, Pillow tries dozens of formats, and hands one of them to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
_TURN_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode_picture(content: bytes, name: str) -> Image.Image:
    """The content decides the format, and `name` is only for messages. An animation gives its first frame."""
    return _upright_rgb(lambda: Image.open(io.BytesIO(content), formats=_FORMATS), name)


def checked_picture(picture: Image.Image, name: str) -> Image.Image:
    """Treat a Pillow image as its file would be treated. The image itself is not changed."""
    return _upright_rgb(lambda: picture, name)


def _upright_rgb(open_picture: Callable[[], Image.Image], name: str) -> Image.Image:
    try:
        with warnings.catch_warnings():
            # Pillow warns of damaged metadata, and of sizes that our own limit allows.
            warnings.filterwarnings("ignore", module="PIL")  # no others, for all threads share the filters
            picture = open_picture()
            _check_size(picture, name)
            picture.load()
            transpose_method = _upright_transpose(picture)
            rgb = _to_rgb(picture, name)
    except RecordError:
        raise
    except Image.DecompressionBombError as error:
        raise RecordError(f"{name} has more than {MAX_MEGAPIXELS} megapixels; scale it down") from error
    except UnidentifiedImageError as error:
        raise RecordError(
            f"{name} is not a JPEG, PNG, WebP, BMP, GIF or TIFF picture; save it as one of those"
        ) from error
    except Exception as error:  # On damaged bytes Pillow's decoders raise nearly every built-in type.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise RecordError(f"{name} is damaged or cut short ({cause}); copy or save it again") from error
    # With the old orientation tag kept, a library would turn the picture a second time.
    rgb.info = {}
    return rgb if transpose_method is None else rgb.transpose(transpose_method)


def _check_size(picture: Image.Image, name: str) -> None:
    width, height = picture.size
    if not width * height:
        raise RecordError(f"{name} has no pixels; give another")
    if width * height > MAX_MEGAPIXELS * 1_000_000:
        raise RecordError(f"{name} is {width}x{height}, more than {MAX_MEGAPIXELS} megapixels; scale it down")
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        raise RecordError(f"{name} is {width}x{height}, narrower than {MAX_ASPECT_RATIO}:1; crop it")


def _upright_transpose(picture: Image.Image) -> Image.Transpose | None:
    try:
        return _TURN_BY_ORIENTATION.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):
        # Viewers show a picture with unreadable EXIF as it is stored, so that is how its owner knows it.
        return None


def _to_rgb(picture: Image.Image, name: str) -> Image.Image:
    if picture.mode in ("I", "F"):
        raise RecordError(
            f"{name} has signed or 32-bit samples, with no set white; save it with 8 or 16 bits"
        )
    if picture.mode.startswith("I;16"):
        # Pillow's own conversion clips at 255, which leaves nearly every pixel white.
        samples = np.asarray(picture)
        grey = (samples >> 8).astype(np.uint8)
        if "transparency" in picture.info:
            grey[samples == picture.info["transparency"]] = 255
        return Image.fromarray(grey).convert("RGB")
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    layer = picture.convert("RGBA")
    background = Image.new("RGB", picture.size, "white")
    background.paste(layer, mask=layer)
    return background
