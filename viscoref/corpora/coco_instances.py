"""Reading COCO's `instances_*.json`: which classes of object each picture shows. The boxes are not read."""

import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from viscoref.core.errors import InputError
from viscoref.core.json_stream import json_items
from viscoref.core.rejects import Rejection
from viscoref.core.streams import is_hidden_file
from viscoref.corpora.coco import CLASS_IDS
from viscoref.corpora.records import picture_key
from viscoref.corpora.tables import Table

Raw = TypeVar("Raw", bound=BaseModel)


@dataclass(frozen=True)
class PictureObjects:
    picture: str
    classes: list[int]  # sorted and distinct


PICTURE_OBJECTS = Table[PictureObjects](
    "picture_objects",
    1,
    {"picture": pa.string(), "classes": pa.list_(pa.int16())},
    asdict,
    lambda row: PictureObjects(**row),
)


class _Category(BaseModel):
    id: int
    name: str


class _Image(BaseModel):
    id: int
    file_name: str


class _Annotation(BaseModel):
    image_id: int
    category_id: int


def read_instances(path: Path) -> Iterator[PictureObjects | Rejection]:
    """From one JSON file, or from those in COCO's own zip of annotations."""
    for member in _members(path):
        # Tools that export this format number the classes in their own ways, so the names decide.
        names = {one.id: one.name.strip().lower() for one in _entries(path, member, "categories", _Category)}
        images = {one.id: one.file_name for one in _entries(path, member, "images", _Image)}
        if not (images and names):
            raise InputError(f"{path} lists no images or no categories; give a file in COCO's format")
        classes: dict[int, set[int]] = {image: set() for image in images}
        for number, one in enumerate(_entries(path, member, "annotations", _Annotation), 1):
            name = names.get(one.category_id, str(one.category_id))
            if one.image_id not in images:
                yield Rejection(f"annotation {number}", f"image_id {one.image_id} is not among the images")
            elif name not in CLASS_IDS:
                yield Rejection(f"annotation {number}", f"the category {name!r} is not one of COCO's 80")
            else:
                classes[one.image_id].add(CLASS_IDS[name])
        yield from (PictureObjects(picture_key(images[one]), sorted(found)) for one, found in classes.items())


def _members(path: Path) -> list[str | None]:
    if not zipfile.is_zipfile(path):
        return [None]
    with zipfile.ZipFile(path) as archive:
        names = [one for one in archive.namelist() if not is_hidden_file(one)]
    return [one for one in names if PurePosixPath(one).match("instances_*.json")] or [None]


def _entries(path: Path, member: str | None, key: str, kind: type[Raw]) -> Iterator[Raw]:
    try:
        yield from map(kind.model_validate, json_items(path, f"{key}.item", member))
    except ValidationError as error:
        raise InputError(f"{path}, {key}: {Rejection.of(key, error).reason}; mend that entry") from error
