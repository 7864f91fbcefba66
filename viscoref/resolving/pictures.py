"""A dialog's picture, through the detector that the model was trained with."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from PIL.Image import Image

from viscoref.core.errors import InputError, loading_for_every_dialog
from viscoref.core.files import users_path
from viscoref.core.pictures import MAX_PICTURE_BYTES, checked_picture, decode_picture
from viscoref.core.settings import DetectSettings
from viscoref.dialogs.data_uris import data_uri_content
from viscoref.dialogs.turns import PictureSource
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
        return checked_picture(source, "the picture")
    if isinstance(source, bytes):
        return decode_picture(source, "the picture")
    if (embedded := data_uri_content(str(source))) is not None:
        return decode_picture(embedded, "the picture's data URI")
    return decode_picture(_file_bytes(source), str(users_path(source)))


def portable_picture(source: PictureSource) -> PictureSource:
    """The same picture, in a form that needs none of this machine's files."""
    with suppress(InputError):  # whoever opens it reports that
        if isinstance(source, str | Path) and data_uri_content(str(source)) is None:
            return _file_bytes(source)
    return source


def _file_bytes(source: str | Path) -> bytes:
    # As a Path, an address has lost its second slash.
    if re.match(r"https?:/", str(source), re.IGNORECASE):
        raise InputError(f"the picture {source!s:.200} is an address, which is never fetched; download it")
    path = users_path(source)
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_PICTURE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"the picture {path!s:.200} can't be read: {cause}; check the path") from error
    if len(content) > MAX_PICTURE_BYTES:
        raise InputError(f"{path} is larger than {MAX_PICTURE_BYTES >> 20} MiB; scale it down")
    return content


@lru_cache(maxsize=2)
def _detector(settings: DetectSettings) -> Detector:
    """Load the detector on first use. A resolver and a ranker with the same settings share it."""
    with loading_for_every_dialog():
        return load_detector(settings, best_device())
