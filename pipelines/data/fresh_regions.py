"""Detecting pictures one at a time in this process, where the detect stage has not seen them."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from PIL.Image import Image

from viscoref.core.paths import Workspace
from viscoref.core.pictures import decode_picture
from viscoref.core.settings import DetectSettings
from viscoref.corpora.catalog import pictures_in
from viscoref.corpora.picture_files import PictureFile
from viscoref.models.precision import best_device
from viscoref.models.vision.load import Detector, load_detector
from viscoref.models.vision.regions import Regions
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import RegionStore


class FreshRegions:
    def __init__(self, settings: DetectSettings, files: Mapping[str, PictureFile], base: Path) -> None:
        """`files` maps each picture's name to its file, whose path is relative to `base`."""
        self._settings, self.files, self._base = settings, files, base

    @classmethod
    def of_folder(cls, settings: DetectSettings, folder: Path, wanted: Collection[str]) -> Self:
        return cls(settings, pictures_in(folder, wanted), Path())

    def __contains__(self, picture: str) -> bool:
        return picture in self.files

    def get(self, picture: str) -> Regions | None:
        return self.detect(self.open(picture)) if picture in self else None

    def open(self, picture: str) -> Image:
        return decode_picture(*self.read(picture))

    def read(self, picture: str) -> tuple[bytes, str]:
        """Its file's content, and its place for messages."""
        file = self.files[picture]
        return file.read(self._base), file.place

    def detect(self, picture: Image) -> Regions:
        return self._detector.detect([picture])[0]

    @cached_property
    def _detector(self) -> Detector:
        return load_detector(self._settings, best_device())


def workspace_pictures(workspace: Workspace, as_pixels: bool) -> RegionStore | FreshRegions:
    """The pictures that the detect stage could read: their stored regions, or else their files."""
    store = RegionStore(workspace.output("detect"))
    if not as_pixels:
        return store
    files = {one.picture: one for one in picture_files(workspace) if one.picture in store}
    return FreshRegions(store.detector, files, workspace.output("acquire"))
