"""The Hugging Face back end: DETR and its relatives."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from PIL.Image import Image
from safetensors import SafetensorError
from torch import Tensor
from torchvision.ops import box_convert
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from viscoref.core.errors import InputError, SettingsError
from viscoref.core.settings import DetectSettings
from viscoref.corpora.coco import CLASS_IDS, CLASS_SLOTS
from viscoref.models.hub import load_pretrained
from viscoref.models.vision.detector import (
    BatchingDetector,
    Detections,
    Shape,
    whole_strides,
    with_background,
)
from viscoref.models.vision.margins import can_ignore_margins, ignoring_margins
from viscoref.models.vision.weights import huggingface_folder

# These are trained on pictures squashed to a square, whose side their coarsest stride must divide.
_SQUARE_TYPES = ("rt_detr", "rt_detr_v2", "d_fine")
# PASCAL VOC's names, which RT-DETR's checkpoints use.
_OTHER_NAMES = {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}


class DetrDetector(BatchingDetector):
    def __init__(self, settings: DetectSettings, device: torch.device) -> None:
        super().__init__(settings, device)
        folder = str(huggingface_folder(settings))
        self.network = _load_network(folder, settings.model).eval()
        self.network.to(device, memory_format=torch.channels_last)
        self.processor = load_pretrained(AutoImageProcessor.from_pretrained, folder)
        config = self.network.config
        self.size = {"shortest_edge": settings.short_side, "longest_edge": self.long_side}
        if config.model_type in _SQUARE_TYPES:
            side = _square_side(config, settings)
            self.size = {"height": side, "width": side}
            # Else they use the anchors of the size that they were trained at.
            config.anchor_image_size = None
        self._can_pad = config.model_type not in _SQUARE_TYPES and can_ignore_margins(
            self.network.model.backbone
        )
        ids = _coco_ids(config.id2label, settings.model)
        self.coco_outputs = torch.tensor(list(ids), device=device)
        self.coco_ids = torch.tensor(list(ids.values()), device=device)

    def pixels_of(self, picture: Image) -> Tensor:
        inputs = self.processor(picture, size=self.size, do_resize=True, do_pad=False, return_tensors="pt")
        pixels: Tensor = inputs["pixel_values"][0]
        return pixels

    def canvas_for(self, shape: Shape) -> Shape:
        if not (self.fixes_shapes and self._can_pad):
            return shape
        # Five canvases: a square, and 4:3 and the longest in both directions. Rounding may add a pixel.
        short = self.settings.short_side
        sides = [whole_strides(side) for side in (short, short * 4 / 3, self.long_side, max(shape))]
        height, width = (next(side for side in sides if side >= own) for own in shape)
        return height, width

    def find(self, pixels: Tensor, shapes: Sequence[Shape]) -> list[Detections]:
        backbone, is_picture = self.network.model.backbone, None
        if self.fixes_shapes and self._can_pad:
            is_picture = torch.zeros_like(pixels[:, 0], dtype=torch.bool)
            for canvas, (height, width) in zip(is_picture, shapes, strict=True):
                canvas[:height, :width] = True
        # The backbone gives a (map, mask) pair for each level, and the model returns none of them.
        levels: list[tuple[Tensor, Tensor]] = []
        hook = backbone.register_forward_hook(lambda _, __, output: levels.extend(output))
        with (
            hook,
            self.autocast(),
            nullcontext() if is_picture is None else ignoring_margins(backbone, is_picture),
        ):
            output = self.network(pixel_values=pixels, pixel_mask=is_picture)
        maps = list(levels[-1][0].float())
        if is_picture is not None:
            stride = pixels.shape[-1] // maps[0].shape[-1]
            maps = [
                one[:, : math.ceil(height / stride), : math.ceil(width / stride)]
                for one, (height, width) in zip(maps, shapes, strict=True)
            ]
        boxes = box_convert(output.pred_boxes.float(), "cxcywh", "xyxy")
        decode = self._from_softmax if self.network.config.model_type == "detr" else self._from_sigmoids
        return list(map(decode, output.logits.float(), boxes, maps))

    def _by_coco_id(self, outputs: Tensor) -> Tensor:
        slots = outputs.new_zeros(len(outputs), CLASS_SLOTS)
        slots[:, self.coco_ids] = outputs[:, self.coco_outputs]
        return slots

    def _from_softmax(self, logits: Tensor, boxes: Tensor, feature_map: Tensor) -> Detections:
        probabilities = self._by_coco_id(logits.softmax(1))
        scores, best = probabilities[:, self.coco_ids].max(1)
        # Outputs that name no COCO class count as "no object".
        probabilities[:, 0] = (1 - probabilities.sum(1)).clamp(min=0)
        return Detections(boxes, scores, self.coco_ids[best], probabilities, feature_map)

    def _from_sigmoids(self, logits: Tensor, boxes: Tensor, feature_map: Tensor) -> Detections:
        class_scores = self._by_coco_id(logits.sigmoid())
        # As in the library, the best (query, class) pairs win, so one box may be found as two things.
        scores, pairs = class_scores[:, self.coco_ids].flatten().topk(len(logits))
        queries, classes = pairs // len(self.coco_ids), self.coco_ids[pairs % len(self.coco_ids)]
        return Detections(
            boxes[queries], scores, classes, with_background(class_scores[queries]), feature_map
        )


def _load_network(folder: str, name: str) -> Any:
    try:
        network, report = load_pretrained(
            AutoModelForObjectDetection.from_pretrained,
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    except SafetensorError as error:
        raise InputError(
            f"{folder}/model.safetensors is damaged ({error}); save or fetch it again"
        ) from error
    # The library fills these with random numbers, and only warns.
    unfilled = sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])
    if unfilled:
        raise InputError(
            f"detect.model {name!r} has no weights that fit {unfilled[0]}; use a trained object detector"
        )
    return network


def _square_side(config: Any, settings: DetectSettings) -> int:
    strides: list[int] = config.feat_strides
    side = round(settings.short_side / max(strides)) * max(strides)
    if sum((side // stride) ** 2 for stride in strides) < config.num_queries:
        raise SettingsError(
            f"detect.short_side {settings.short_side} leaves {settings.model} fewer places than its "
            f"{config.num_queries} queries; raise it"
        )
    return side


def _coco_ids(names: Mapping[int, str], model: str) -> dict[int, int]:
    """The sparse COCO id of each output that has one."""

    def plain(name: str) -> str:
        letters = re.sub(r"[\s_-]", "", name.lower())
        return _OTHER_NAMES.get(letters, letters)

    known = {plain(name): class_id for name, class_id in CLASS_IDS.items()}
    ids = {output: known[plain(name)] for output, name in sorted(names.items()) if plain(name) in known}
    if not ids:
        raise SettingsError(
            f"detect.model {model!r} has no COCO class among the names in its id2label; "
            "use a detector trained on COCO"
        )
    return ids
