"""What every back end shares: batching, and turning detections into `Regions`."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from PIL.Image import Image
from torch import Tensor
from torch.nn import functional
from torchvision.ops import roi_align

from viscoref.core.errors import InputError
from viscoref.core.settings import DetectSettings
from viscoref.corpora.coco import CLASS_SLOTS
from viscoref.models.cpu import fastest_linear_layers
from viscoref.models.gpu import explaining_full_memory, is_gpu
from viscoref.models.vision.margins import STRIDE
from viscoref.models.vision.picture_encoder import PictureEncoder
from viscoref.models.vision.regions import REGION_COUNT, Regions

Shape = tuple[int, int]  # height and width
_HALF_MAX = torch.finfo(torch.float16).max


@dataclass(frozen=True)
class Detections:
    """Any number of detections in one picture, in any order, as float32 on the detector's device."""

    boxes: Tensor  # [N, 4]: corners, as shares of the width and height
    scores: Tensor  # [N]
    classes: Tensor  # [N]: sparse COCO ids
    probabilities: Tensor  # [N, 91]
    feature_map: Tensor  # [D, rows, columns]


@dataclass(frozen=True, eq=False)
class Prepared:
    pixels: Tensor  # [3, height, width] of the canvas, on the CPU
    shape: Shape  # of the picture, which lies in the canvas's top left corner
    encoder_pixels: Tensor | None


class BatchingDetector(ABC):
    """Pictures share a pass if they have the same canvas, which each picture's own shape decides."""

    def __init__(self, settings: DetectSettings, device: torch.device) -> None:
        self.settings = settings
        self.device = device
        # On a CPU a larger batch is no faster, and a batch of one leaves no rounding to its mates.
        self.pictures_per_pass = 4 if is_gpu(device) else 1
        # A GPU chooses and plans its kernels by the batch's shape, so there the shapes are few and fixed.
        self.fixes_shapes = is_gpu(device)
        # COCO detectors are trained at 800 by at most 1333.
        self.long_side = round(settings.short_side * 1333 / 800)
        self._encoder = PictureEncoder(settings.picture_encoder, device) if settings.picture_encoder else None

    @abstractmethod
    def pixels_of(self, picture: Image) -> Tensor:
        """The network's input for one picture: [3, height, width], on the CPU."""

    @abstractmethod
    def canvas_for(self, shape: Shape) -> Shape:
        """The shape to which an input is padded."""

    @abstractmethod
    def find(self, pixels: Tensor, shapes: Sequence[Shape]) -> list[Detections]:
        """Run the network once, on canvases that hold pictures of these shapes."""

    def autocast(self) -> torch.autocast:
        # Not bfloat16, whose 8 bits would move a box's edge by several pixels.
        return torch.autocast("cuda", torch.float16, enabled=self.device.type == "cuda")

    def detect(self, pictures: Sequence[Image]) -> list[Regions]:
        return self.detect_prepared(map(self.prepare, pictures))

    def prepare(self, picture: Image) -> Prepared:
        """The work for the CPU, which other threads may do while the device is busy."""
        pixels = self.pixels_of(picture)
        _, height, width = pixels.shape
        rows, columns = self.canvas_for((height, width))
        canvas = functional.pad(pixels, (0, columns - width, 0, rows - height))
        return Prepared(canvas, (height, width), self._encoder.pixels_of(picture) if self._encoder else None)

    @torch.inference_mode()
    @explaining_full_memory()
    def detect_prepared(self, pictures: Iterable[Prepared]) -> list[Regions]:
        """Each batch runs as soon as it is full, without waiting for the later pictures."""
        regions: dict[int, Regions] = {}
        batches: dict[torch.Size, dict[int, Prepared]] = defaultdict(dict)  # by canvas, and then by place
        for place, one in enumerate(pictures):
            batches[one.pixels.shape][place] = one
            if len(batches[one.pixels.shape]) == self.pictures_per_pass:
                regions |= self._one_pass(batches.pop(one.pixels.shape))
        for batch in batches.values():
            regions |= self._one_pass(batch)
        return [regions[place] for place in sorted(regions)]

    def _one_pass(self, batch: dict[int, Prepared]) -> dict[int, Regions]:
        inputs = list(batch.values())
        if self.fixes_shapes:
            inputs += inputs[:1] * (self.pictures_per_pass - len(inputs))
        pixels = self._to_device(torch.stack([one.pixels for one in inputs]))
        with fastest_linear_layers(self.device):
            found = self.find(pixels, [one.shape for one in inputs])
        regions = [self._regions(one, its) for one, its in zip(batch.values(), found, strict=False)]
        if self._encoder:
            seen = [one.encoder_pixels for one in inputs if one.encoder_pixels is not None]
            embedded = self._encoder.embed(seen, [one.boxes for one in regions])
            regions = [replace(one, view=its) for one, its in zip(regions, embedded, strict=True)]
        return dict(zip(batch, regions, strict=True))

    def _regions(self, one: Prepared, found: Detections) -> Regions:
        self._check_finite(found)
        return to_regions(found, *one.shape, self.settings.label_threshold)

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


def whole_strides(side: float) -> int:
    return math.ceil(side / STRIDE) * STRIDE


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
