"""Whether a mention got the right box. docs/scores.md gives the rule."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from viscoref.core.errors import InputError
from viscoref.corpora.boxes import Box, BoxedMention, BoxPrediction, GoldBoxes, GoldMention
from viscoref.scores.coref import check_same_dialogs
from viscoref.scores.intervals import ratio_interval, score

# Whether the mentions of each kind are pronouns.
MENTION_KINDS = {"pronouns": True, "noun_phrases": False}
_MIN_OVERLAP = 0.5
# VD-Ref's boxes were drawn by hand, and may overhang the picture a little.
_MAX_OVERHANG = 1.1


def enclosing(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def overlap_ratio(one: Box, other: Box) -> float:
    """Intersection over union."""
    shared = _area(
        (max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3]))
    )
    return shared / (_area(one) + _area(other) - shared) if shared else 0.0


def is_right(predicted: Sequence[Box], gold: Sequence[Box]) -> bool:
    targets = (*gold, enclosing(gold))
    return bool(predicted) and any(
        overlap_ratio(enclosing(predicted), one) >= _MIN_OVERLAP for one in targets
    )


def fits_picture(gold: GoldBoxes, size: tuple[int, int]) -> bool:
    """False for a scaled-down copy of the picture on which the boxes were drawn."""
    boxes = [box for mention in gold.mentions for box in mention.boxes]
    return all(
        right <= _MAX_OVERHANG * size[0] and bottom <= _MAX_OVERHANG * size[1]
        for _, _, right, bottom in boxes
    )


def score_boxes(golds: Sequence[GoldBoxes], predictions: Iterable[BoxPrediction]) -> dict[str, Any]:
    by_key = {one.key: one for one in predictions}
    check_same_dialogs({gold.key for gold in golds}, by_key.keys())
    for gold in golds:
        if not fits_picture(gold, by_key[gold.key].size):
            raise InputError(
                f"the boxes of {gold.key} lie outside its picture; use the pictures at full size"
            )
    scores = {}
    for name, of_pronouns in MENTION_KINDS.items():
        tallies, floors = box_tallies(golds, by_key, of_pronouns)
        scores[name] = {
            "accuracy": score(tallies),
            "accuracy_interval": ratio_interval(tallies),
            "whole_picture": score(floors),
            "correct": sum(correct for correct, _ in tallies),
            "gold": sum(count for _, count in tallies),
        }
    return scores


def box_tallies(
    golds: Sequence[GoldBoxes], by_key: Mapping[str, BoxPrediction], of_pronouns: bool
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Each dialog's tally for its predicted boxes, and for the whole picture."""
    tallies, floors = [], []
    for gold in golds:
        found, mentions = by_key[gold.key], [one for one in gold.mentions if one.pronoun == of_pronouns]
        tallies.append(
            (sum(is_right(_boxes_for(one, found.mentions), one.boxes) for one in mentions), len(mentions))
        )
        floors.append((sum(is_right([(0, 0, *found.size)], one.boxes) for one in mentions), len(mentions)))
    return tallies, floors


def _boxes_for(gold: GoldMention, predicted: Sequence[BoxedMention]) -> Sequence[Box]:
    """A pronoun needs its exact token. A phrase takes the closest that contains it or lies within it."""

    def matches(one: BoxedMention) -> bool:
        if gold.pronoun:
            return (one.start, one.end) == (gold.start, gold.end)
        return (
            one.start <= gold.start <= gold.end <= one.end or gold.start <= one.start <= one.end <= gold.end
        )

    found = [one for one in predicted if one.sentence_id == gold.sentence_id and matches(one)]
    found.sort(key=lambda one: abs(one.start - gold.start) + abs(one.end - gold.end))
    return found[0].boxes if found else []


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
