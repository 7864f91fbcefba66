"""A dialog's picture, through the detector that the model was trained with."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from PIL.Image import Image
from PIL.ImageOps import exif_transpose

from viscoref._api.dialog import PictureSource
from viscoref._core.errors import InputError
from viscoref._core.formats.catalog import MAX_PICTURE_BYTES
from viscoref._core.formats.pictures import decode_picture
from viscoref._core.settings import DetectSettings
from viscoref.models.precision import best_device
from viscoref.models.vision.load import Detector, load_detector
from viscoref.models.vision.regions import Regions


@dataclass(frozen=True)
class DetectedPicture:
    picture: Image
    regions: Regions


def detect_in(source: PictureSource, settings: DetectSettings) -> DetectedPicture:
    picture = open_picture(source)
    [regions] = _detector(settings).detect([picture])
    return DetectedPicture(picture, regions)


def open_picture(source: PictureSource) -> Image:
    if isinstance(source, Image):
        return exif_transpose(source).convert("RGB")
    if isinstance(source, bytes):
        return decode_picture(source, "the picture")
    path = Path(source).expanduser()
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_PICTURE_BYTES + 1)
    except OSError as error:
        raise InputError(f"the picture {path} can't be read: {error.strerror}; check the path") from error
    if len(content) > MAX_PICTURE_BYTES:
        raise InputError(f"{path} is larger than {MAX_PICTURE_BYTES >> 20} MiB; scale it down")
    return decode_picture(content, str(path))


@lru_cache(maxsize=2)
def _detector(settings: DetectSettings) -> Detector:
    """Load the detector on first use. A resolver and a ranker with the same settings share it."""
    return load_detector(settings, best_device())
