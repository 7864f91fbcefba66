"""The detector that the settings name. Each back end is imported only when it is used."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from PIL.Image import Image

from viscoref.core.settings import DetectSettings
from viscoref.models.vision.regions import Regions
from viscoref.models.vision.weights import (
    HUGGINGFACE_FILES,
    huggingface_folder,
    picture_encoder_folder,
    torchvision_file,
)

if TYPE_CHECKING:
    import torch

    from viscoref.models.vision.detector import Prepared


class Detector(Protocol):
    def detect(self, pictures: Sequence[Image]) -> list[Regions]:
        """One result for each RGB picture, in order. None depends on the other pictures."""

    def prepare(self, picture: Image) -> "Prepared":
        """The first half of `detect`, which needs only the CPU. Several threads may call it at once."""

    def detect_prepared(self, pictures: Iterable["Prepared"]) -> list[Regions]:
        """The second half."""


def fetch_detector(settings: DetectSettings) -> list[Path]:
    """Make sure that the model's files are on disk, so that workers don't each download them."""
    folders = [picture_encoder_folder(settings.picture_encoder)] if settings.picture_encoder else []
    if settings.backend == "huggingface":
        folders.append(huggingface_folder(settings))
    files = [folder / name for folder in folders for name in HUGGINGFACE_FILES]
    return [*files, torchvision_file(settings)] if settings.backend == "torchvision" else files


def load_detector(settings: DetectSettings, device: "torch.device") -> Detector:
    from viscoref.models.gpu import explaining_full_memory

    with explaining_full_memory():
        if settings.backend == "huggingface":
            from viscoref.models.vision.detr import DetrDetector

            return DetrDetector(settings, device)

        from viscoref.models.vision.anchored import AnchoredDetector

        return AnchoredDetector(settings, device)
