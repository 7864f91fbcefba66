"""The torchvision back end: Faster R-CNN and RetinaNet.

Their own `forward` forgets which proposal or anchor each detection came from, and with it the class
probabilities. So this runs their parts in turn, and chooses detections by the same rules.
"""

import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision import ops
from torchvision.models import get_model
from torchvision.models.detection.image_list import ImageList
from torchvision.transforms.functional import to_tensor

from viscoref.core.errors import InputError
from viscoref.core.settings import DetectSettings
from viscoref.corpora.coco import CLASS_NAMES, CLASS_SLOTS
from viscoref.models.vision.detector import (
    BatchingDetector,
    Detections,
    Shape,
    whole_strides,
    with_background,
)
from viscoref.models.vision.weights import torchvision_file

# The library's 0.05 leaves most pictures far short of 36 regions. A lower floor changes none above it.
SCORE_FLOOR = 0.001

# Boxes in pixels, scores, classes and class probabilities.
Chosen = tuple[Tensor, Tensor, Tensor, Tensor]


class AnchoredDetector(BatchingDetector):
    def __init__(self, settings: DetectSettings, device: torch.device) -> None:
        super().__init__(settings, device)
        path = torchvision_file(settings)
        self.network = _build(settings.model, settings.short_side, self.long_side).eval()
        _load_weights(self.network, path, settings.model)
        self.network.to(device, memory_format=torch.channels_last)
        self.is_coco_class = torch.tensor([slot in CLASS_NAMES for slot in range(CLASS_SLOTS)], device=device)

    def pixels_of(self, picture: Image) -> Tensor:
        # The library resizes in float32 without smoothing, which a camera's full size makes large and noisy.
        if (factor := max(picture.size) // max(self.long_side, 1333)) > 1:
            picture = picture.reduce(factor)
        transform = self.network.transform
        pixels: Tensor = transform.resize(transform.normalize(to_tensor(picture)))[0]
        return pixels

    def canvas_for(self, shape: Shape) -> Shape:
        """The feature pyramid needs sides that 32 divides. A wider margin would change the result."""
        return whole_strides(shape[0]), whole_strides(shape[1])

    def find(self, pixels: Tensor, shapes: Sequence[Shape]) -> list[Detections]:
        with self.autocast():
            stages = self.network.backbone.body(pixels)
            pyramid = self.network.backbone.fpn(stages)
        choose = self._faster_rcnn if self.settings.model.startswith("fasterrcnn") else self._retinanet
        chosen, maps = choose(ImageList(pixels, list(shapes)), pyramid), list(stages.values())[-1].float()
        return [
            Detections(
                boxes / boxes.new_tensor([width, height] * 2), scores, classes, probabilities, features
            )
            for (boxes, scores, classes, probabilities), features, (height, width) in zip(
                chosen, maps, shapes, strict=True
            )
        ]

    def _faster_rcnn(self, batch: ImageList, pyramid: dict[str, Tensor]) -> Iterator[Chosen]:
        heads = self.network.roi_heads
        with self.autocast():
            proposals, _ = self.network.rpn(batch, pyramid)
            pooled = heads.box_roi_pool(pyramid, proposals, batch.image_sizes)
            logits, offsets = heads.box_predictor(heads.box_head(pooled))
        counts = [len(boxes) for boxes in proposals]
        all_boxes = heads.box_coder.decode(offsets.float(), proposals).split(counts)
        all_outputs = logits.float().softmax(1).split(counts)
        for class_boxes, outputs, shape in zip(all_boxes, all_outputs, batch.image_sizes, strict=True):
            probabilities = outputs * self.is_coco_class
            rows, classes = torch.where(probabilities > SCORE_FLOOR)
            boxes = ops.clip_boxes_to_image(class_boxes[rows, classes], shape)
            kept = ops.remove_small_boxes(boxes, min_size=0.01)
            boxes, rows, classes = boxes[kept], rows[kept], classes[kept]
            scores = probabilities[rows, classes]
            kept = ops.batched_nms(boxes, scores, classes, heads.nms_thresh)[: heads.detections_per_img]
            # The ids that COCO left unused count as "no object".
            probabilities[:, 0] = outputs[:, ~self.is_coco_class].sum(1)
            yield boxes[kept], scores[kept], classes[kept], probabilities[rows[kept]]

    def _retinanet(self, batch: ImageList, pyramid: dict[str, Tensor]) -> Iterator[Chosen]:
        network, levels = self.network, list(pyramid.values())
        with self.autocast():
            outputs = network.head(levels)
        # Anchors take the type of the maps, and float16 can't hold their coordinates.
        anchors = network.anchor_generator(batch, [level[:, :1].float() for level in levels])[0]
        per_cell = network.anchor_generator.num_anchors_per_location()[0]
        pairs_by_level = [level[0, 0].numel() * per_cell * CLASS_SLOTS for level in levels]
        pictures = zip(outputs["cls_logits"], outputs["bbox_regression"], batch.image_sizes, strict=True)
        for logits, offsets, shape in pictures:
            class_scores = logits.float().sigmoid() * self.is_coco_class
            pairs = _best_of_each_level(class_scores.flatten(), pairs_by_level, network.topk_candidates)
            rows, classes = pairs // CLASS_SLOTS, pairs % CLASS_SLOTS
            boxes = network.box_coder.decode_single(offsets[rows].float(), anchors[rows])
            boxes = ops.clip_boxes_to_image(boxes, shape)
            scores = class_scores[rows, classes]
            kept = ops.batched_nms(boxes, scores, classes, network.nms_thresh)[: network.detections_per_img]
            yield boxes[kept], scores[kept], classes[kept], with_background(class_scores[rows[kept]])


def _best_of_each_level(scores: Tensor, level_sizes: list[int], count: int) -> Tensor:
    places, start = [], 0
    for level in scores.split(level_sizes):
        best = level.topk(min(count, len(level)))
        places.append(start + best.indices[best.values > SCORE_FLOOR])
        start += len(level)
    return torch.cat(places)


def _build(model: str, short_side: int, long_side: int) -> Any:
    network = get_model(model, weights=None, weights_backbone=None, min_size=short_side, max_size=long_side)
    if not model.endswith("_v2"):
        # The first versions were trained with frozen batch norm and no epsilon, but torchvision builds
        # them so only when it downloads the weights itself.
        for parent in list(network.modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, nn.BatchNorm2d):
                    setattr(parent, name, ops.FrozenBatchNorm2d(child.num_features, eps=0.0))
    return network


def _load_weights(network: nn.Module, path: Path, model: str) -> None:
    try:
        if path.suffix.lower() == ".safetensors":
            state = load_file(path)
        else:
            state = torch.load(path, map_location="cpu", weights_only=True)
    except (
        SafetensorError,
        pickle.UnpicklingError,
        OSError,
        EOFError,
        RuntimeError,
        LookupError,
        ValueError,
    ) as error:
        raise InputError(
            f"{path} is damaged or holds more than tensors; "
            "fetch it again, or save the model's state_dict() as .pth or .safetensors"
        ) from error
    try:
        network.load_state_dict(state)
    except (RuntimeError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a state_dict of {model} with COCO's {CLASS_SLOTS} class slots; "
            "make detect.model and detect.weights agree"
        ) from error
