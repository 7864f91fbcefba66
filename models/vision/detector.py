"""What every back end shares: batching by shape, and turning detections into `Regions`."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from PIL.Image import Image
from torch import Tensor
from torchvision.ops import roi_align

from viscoref._core.coco import CLASS_SLOTS
from viscoref._core.errors import InputError
from viscoref._core.settings import DetectSettings
from viscoref.models.vision.picture_encoder import PictureEncoder
from viscoref.models.vision.regions import REGION_COUNT, Regions

_HALF_MAX = torch.finfo(torch.float16).max


@dataclass(frozen=True)
class Detections:
    """Any number of detections in one picture, in any order, as float32 on the detector's device."""

    boxes: Tensor  # [N, 4]: corners, as shares of the width and height
    scores: Tensor  # [N]
    classes: Tensor  # [N]: sparse COCO ids
    probabilities: Tensor  # [N, 91]
    feature_map: Tensor  # [D, rows, columns]


class BatchingDetector(ABC):
    def __init__(self, settings: DetectSettings, device: torch.device) -> None:
        self.settings = settings
        self.device = device
        # On a CPU a larger batch is no faster, and a batch of one leaves no rounding to its mates.
        self.pictures_per_pass = 1 if device.type == "cpu" else 8
        # COCO detectors are trained at 800 by at most 1333.
        self.long_side = round(settings.short_side * 1333 / 800)
        self._encoder = PictureEncoder(settings.picture_encoder, device) if settings.picture_encoder else None

    @abstractmethod
    def prepare(self, picture: Image) -> Tensor:
        """The network's input for one picture: [3, height, width], on the CPU."""

    @abstractmethod
    def find(self, pixels: Tensor) -> list[Detections]:
        """Run the network once, on prepared pictures of one shape."""

    def autocast(self) -> torch.autocast:
        # Not bfloat16, whose 8 bits would move a box's edge by several pixels.
        return torch.autocast("cuda", torch.float16, enabled=self.device.type == "cuda")

    @torch.inference_mode()
    def detect(self, pictures: Sequence[Image]) -> list[Regions]:
        prepared = [self.prepare(picture) for picture in pictures]
        # Padding to a common shape would make a picture's result depend on its batch mates.
        places_by_shape: dict[torch.Size, list[int]] = defaultdict(list)
        for place, pixels in enumerate(prepared):
            places_by_shape[pixels.shape].append(place)
        regions: dict[int, Regions] = {}
        for (_, height, width), places in places_by_shape.items():
            for start in range(0, len(places), self.pictures_per_pass):
                batch = places[start : start + self.pictures_per_pass]
                found = self.find(self._to_device(torch.stack([prepared[place] for place in batch])))
                for place, detections in zip(batch, found, strict=True):
                    self._check_finite(detections)
                    regions[place] = to_regions(detections, height, width, self.settings.label_threshold)
        return [self._with_view(regions[place], picture) for place, picture in enumerate(pictures)]

    def _with_view(self, regions: Regions, picture: Image) -> Regions:
        return replace(regions, view=self._encoder.view(picture, regions.boxes)) if self._encoder else regions

    def _to_device(self, pixels: Tensor) -> Tensor:
        if self.device.type == "cuda":
            pixels = pixels.pin_memory().to(self.device, non_blocking=True)
        return pixels.to(self.device, memory_format=torch.channels_last)

    def _check_finite(self, found: Detections) -> None:
        if not all(part.isfinite().all() for part in (found.feature_map, found.boxes, found.probabilities)):
            raise InputError(
                f"detector {self.settings.weights or self.settings.model} gives NaN or infinity; "
                "check its weights, and on a GPU that it works in float16"
            )


def with_background(class_scores: Tensor) -> Tensor:
    """Make a distribution of independent sigmoid scores [N, 91]: "no object" weighs 1 less the best."""
    objects = class_scores[:, 1:]
    weights = torch.cat([1 - objects.amax(1, keepdim=True), objects], dim=1)
    return weights / weights.sum(1, keepdim=True)


def to_regions(found: Detections, height: int, width: int, label_threshold: float) -> Regions:
    """`height` and `width` are those of the network's input."""
    best = found.scores.argsort(descending=True, stable=True)[:REGION_COUNT]

    def rows(values: Tensor, filler: float | list[int]) -> Tensor:
        padding = values.new_tensor(filler).expand(REGION_COUNT - len(best), *values.shape[1:])
        return torch.cat([values[best], padding])

    def half(values: Tensor) -> Tensor:
        return values.clamp(-_HALF_MAX, _HALF_MAX).half().cpu()

    boxes = rows(found.boxes, [0, 0, 1, 1]).clamp(0, 1)
    return Regions(
        labels=found.classes[found.scores >= label_threshold].unique().tolist(),
        boxes=boxes.cpu().numpy(),
        scores=rows(found.scores, 0).cpu().numpy(),
        classes=rows(found.classes, 0).short().cpu().numpy(),
        class_probabilities=half(rows(found.probabilities, [1] + [0] * (CLASS_SLOTS - 1))).numpy(),
        features=half(_pool(found.feature_map, boxes, height, width)).numpy(),
        picture_vector=half(found.feature_map.mean((1, 2))).numpy(),
    )


def _pool(feature_map: Tensor, boxes: Tensor, height: int, width: int) -> Tensor:
    # The map's last row and column may overhang the picture, so the ratio of sizes is short of the stride.
    stride = 2 ** math.ceil(math.log2(max(height, width) / max(feature_map.shape[1:])))
    corners = boxes * boxes.new_tensor([width, height, width, height])
    # roi_align samples every cell that a bin covers, so more bins would only cost time.
    bins: Tensor = roi_align(feature_map[None], [corners], 2, spatial_scale=1 / stride, aligned=True)
    return bins.mean((2, 3))
