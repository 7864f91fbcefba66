"""How often a phrase gets the right box, for phrases that are made up from COCO's own boxes.

python benchmarks/instances.py --data FOLDER    # COCO pictures and their instances.json

It compares the product's choice with each network's best box. No dialog is read, so the constants of
viscoref/resolving/boxes/choosing.py can be chosen on it.
"""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from PIL import Image

from viscoref.core.files import read_json
from viscoref.core.params import load_settings
from viscoref.corpora.boxes import Box
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.models.precision import best_device
from viscoref.models.vision.box_finder import BoxFinder, Proposals
from viscoref.models.vision.load import load_detector
from viscoref.models.vision.regions import Regions
from viscoref.resolving.boxes.choosing import choose
from viscoref.resolving.boxes.descriptions import Description, Phrase, describe
from viscoref.scores.boxes import is_right

SETTINGS = load_settings(Path(__file__).parents[1] / "params.yaml")
# People rarely talk about things that cover less of the picture.
MIN_AREA = 0.01


class Case(NamedTuple):
    kind: str
    class_id: int
    description: Description
    gold: list[Box]


def cases(boxes_by_class: dict[int, list[Box]]) -> Iterator[Case]:
    for class_id, boxes in boxes_by_class.items():
        name, boxes = CLASS_NAMES[class_id], sorted(boxes, key=lambda box: box[0] + box[2])
        phrases = [("one", f"the {name}", boxes)]
        if len(boxes) > 1:
            phrases = [
                ("several", "the people" if name == "person" else f"some {name}s", boxes),
                ("placed", f"the {name} on the left", boxes[:1]),
                ("placed", f"the {name} on the right", boxes[-1:]),
            ]
        for kind, text, gold in phrases:
            pronoun = "they" if kind == "several" else "it"
            for description in describe(pronoun, [Phrase(text.split())], []):
                yield Case(kind, class_id, description, gold)


def predictions(case: Case, regions: Regions, proposals: Proposals) -> dict[str, list[Box]]:
    without_class = replace(case.description, classes=frozenset())
    return {
        "product": [one.box for one in choose(case.description, regions, proposals)],
        "product_without_detector": [one.box for one in choose(without_class, regions, proposals)],
        "detectors_best": regions.boxes[regions.classes == case.class_id][:1].tolist(),
        "finders_best": [proposals.boxes[proposals.matches[case.description.texts[0]].argmax()].tolist()],
    }


def looked_at(data: Path, short_side: int) -> Iterator[tuple[list[Case], Regions, Proposals, float]]:
    """For each picture: its cases, what the two networks found, and the seconds that they took."""
    truth, device = read_json(data / "instances.json"), best_device()
    detector = load_detector(SETTINGS.detect.model_copy(update={"short_side": short_side}), device)
    finder = BoxFinder(SETTINGS.train_coref.box_finder, device)
    for image in truth["images"]:
        boxes, width, height = defaultdict(list), image["width"], image["height"]
        for one in truth["annotations"]:
            x, y, w, h = one["bbox"]
            if one["image_id"] == image["id"] and not one["iscrowd"] and w * h >= MIN_AREA * width * height:
                boxes[one["category_id"]].append((x / width, y / height, (x + w) / width, (y + h) / height))
        if own := list(cases(boxes)):
            picture, started = Image.open(data / image["file_name"]).convert("RGB"), time.perf_counter()
            [regions] = detector.detect([picture])
            proposals = finder.propose(picture, sorted({case.description.texts[0] for case in own}))
            yield own, regions, proposals, time.perf_counter() - started


def measure(pictures: list[tuple[list[Case], Regions, Proposals, float]]) -> dict[str, Any]:
    right: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for own, regions, proposals, _ in pictures:
        for case in own:
            for system, boxes in predictions(case, regions, proposals).items():
                right[case.kind][system].append(is_right(boxes, case.gold))
    return {"pictures": len(pictures), "seconds_a_picture": fmean(seconds for *_, seconds in pictures)} | {
        kind: {"phrases": len(systems["product"])} | {name: 100 * fmean(own) for name, own in systems.items()}
        for kind, systems in right.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--short-side", type=int, default=320)
    arguments = parser.parse_args()
    print(json.dumps(measure(list(looked_at(arguments.data, arguments.short_side)))))
