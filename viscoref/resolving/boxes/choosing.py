"""Choosing the boxes that fit a description. benchmarks/instances.py measures the constants' effect."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.ops import box_iou, nms

from viscoref.corpora.boxes import Box
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.models.vision.box_finder import Proposals
from viscoref.models.vision.regions import Regions
from viscoref.resolving.boxes.descriptions import Description, Order

MIN_DETECTOR_SCORE = 0.7
_MIN_MATCH = 0.04
_SAME_THING_OVERLAP = 0.5
_DUPLICATE_OVERLAP = 0.3
# People talk about what is large in the picture.
_AREA_POWER = 0.5
# One of several must be this prominent, and match this well, as shares of the best.
_MIN_PROMINENCE_SHARE = 0.1
_MIN_MATCH_SHARE = 0.4
# "They" leaves out the background. This best matches the counts in VisDial's training captions.
_MIN_AREA_SHARE = 0.16


class Instance(NamedTuple):
    label: str
    box: Box  # corners from 0 to 1
    score: float  # that of the network that found the box
    match: float  # with the description's words

    @property
    def area(self) -> float:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])

    def in_pixels(self, size: tuple[int, int]) -> Box:
        width, height = size
        return self.box[0] * width, self.box[1] * height, self.box[2] * width, self.box[3] * height

    @property
    def prominence(self) -> float:
        return float(self.match * self.area**_AREA_POWER)


_SORT_KEYS: dict[Order, Callable[[Instance], float]] = {
    "left": lambda one: one.box[0] + one.box[2],
    "right": lambda one: -one.box[0] - one.box[2],
    "top": lambda one: one.box[1] + one.box[3],
    "bottom": lambda one: -one.box[1] - one.box[3],
    "middle": lambda one: abs(one.box[0] + one.box[2] - 1),
    "front": lambda one: -one.box[3],
    "back": lambda one: one.box[3],
    "largest": lambda one: -one.area,
    "smallest": lambda one: one.area,
}


def choose(description: Description, regions: Regions, proposals: Proposals) -> list[Instance]:
    """The best first. The detector counts its own classes better, so the box finder only tells them apart."""
    if description.is_scene:
        return [Instance(description.noun, (0, 0, 1, 1), 1.0, 1.0)]
    found = _detected(description, regions, proposals) or _proposed(description, proposals)
    found.sort(key=lambda one: -one.prominence)
    if description.count:
        return found[: description.count]
    if description.several:
        largest = max((one.area for one in found), default=0)
        found = [one for one in found if one.area >= _MIN_AREA_SHARE * largest]
    found = [one for one in found if one.prominence >= _MIN_PROMINENCE_SHARE * found[0].prominence]
    if description.order:
        found.sort(key=_SORT_KEYS[description.order])
    if description.several:
        return found[: (len(found) + 1) // 2] if description.order and len(found) > 2 else found
    return found[description.rank : description.rank + 1]


def detected_rows(description: Description, regions: Regions) -> NDArray[np.intp]:
    scores = regions.scores * np.isin(regions.classes, list(description.classes))
    least = min(scores.max(), MIN_DETECTOR_SCORE) if description.is_aligned else MIN_DETECTOR_SCORE
    return np.flatnonzero((scores >= least) & (scores > 0))


def _detected(description: Description, regions: Regions, proposals: Proposals) -> list[Instance]:
    rows = detected_rows(description, regions)
    overlaps = box_iou(torch.tensor(regions.boxes[rows]), torch.tensor(proposals.boxes)).numpy()
    matches = _mean_match((*description.texts, *description.details), proposals)
    best = ((overlaps >= _SAME_THING_OVERLAP) * matches).max(1)
    return [
        Instance(
            CLASS_NAMES[int(regions.classes[row])],
            tuple(regions.boxes[row].tolist()),
            float(regions.scores[row]),
            float(regions.scores[row] * (match + _MIN_MATCH)),
        )
        for row, match in zip(rows, best, strict=True)
    ]


def _proposed(description: Description, proposals: Proposals) -> list[Instance]:
    matches = _mean_match(description.texts, proposals)
    rows = nms(torch.tensor(proposals.boxes), torch.tensor(matches), _DUPLICATE_OVERLAP).tolist()
    return [
        Instance(description.noun, tuple(proposals.boxes[row].tolist()), *[float(matches[row])] * 2)
        for row in rows
        if matches[row] >= max(_MIN_MATCH, _MIN_MATCH_SHARE * matches.max())
    ]


def _mean_match(texts: tuple[str, ...], proposals: Proposals) -> NDArray[np.float32]:
    mean: NDArray[np.float32] = np.mean([proposals.matches[text] for text in texts], axis=0)
    return mean
