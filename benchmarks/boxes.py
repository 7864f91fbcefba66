"""mAP of the detect stage's boxes, against the detector library's own post-processing of the same pictures.

python benchmarks/boxes.py --data FOLDER    # COCO pictures and their instances.json
"""

import argparse
import json
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from viscoref.core.manifest import write_manifest
from viscoref.core.settings import DetectSettings
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.models.vision.weights import huggingface_folder
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.stages import detect
from viscoref.workspace.creating import create_workspace

Detection = dict[str, Any]


def detection(image_id: int, label: int, score: float, box: list[float]) -> Detection:
    left, top, right, bottom = box
    return {
        "image_id": image_id,
        "category_id": label,
        "score": score,
        "bbox": [left, top, right - left, bottom - top],
    }


def from_stage(store: RegionStore, truth: COCO) -> list[Detection]:
    found = []
    for image_id, image in truth.imgs.items():
        regions = store.get(str(image_id))
        assert regions is not None, f"image {image_id} is missing"
        boxes = regions.boxes * [image["width"], image["height"], image["width"], image["height"]]
        rows = zip(regions.classes.tolist(), regions.scores.tolist(), boxes.tolist(), strict=True)
        found += [detection(image_id, *row) for row in rows]
    return found


@torch.inference_mode()
def from_library(paths: dict[int, str], settings: DetectSettings) -> list[Detection]:
    folder = huggingface_folder(settings)
    processor, model = (
        AutoImageProcessor.from_pretrained(folder),
        AutoModelForObjectDetection.from_pretrained(folder),
    )
    size = {"shortest_edge": settings.short_side, "longest_edge": round(settings.short_side * 1333 / 800)}
    found = []
    for image_id, path in paths.items():
        picture = Image.open(path).convert("RGB")
        output = model(**processor(picture, size=size, return_tensors="pt"))
        (boxes,) = processor.post_process_object_detection(
            output, threshold=0, target_sizes=[picture.size[::-1]]
        )
        rows = zip(*(boxes[name].tolist() for name in ("labels", "scores", "boxes")), strict=True)
        found += [detection(image_id, *row) for row in rows]
    return found


def mean_average_precision(truth: COCO, found: list[Detection]) -> float:
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return 100 * float(evaluation.stats[0])


def measure(data: Path, profile: str, root: Path) -> dict[str, Any]:
    truth, catalog = COCO(data / "instances.json"), Catalog()
    truth.dataset.setdefault("info", {})
    catalog.add_folder(data.resolve())
    pictures = [one.with_digest() for one in catalog.pictures()]
    workspace = create_workspace(root, profile, None)
    # In place of acquire, which wants dialogs too.
    PICTURE_FILES.write(workspace.output("acquire") / "pictures.parquet", pictures)
    write_manifest(workspace.output("acquire"), False, {})
    detect.run(workspace)
    settings, paths = workspace.settings.detect, {int(picture.picture): picture.path for picture in pictures}
    return {
        "pictures": len(pictures),
        "short_side": settings.short_side,
        "stage_map": mean_average_precision(
            truth, from_stage(RegionStore(workspace.output("detect")), truth)
        ),
        "library_map": mean_average_precision(truth, from_library(paths, settings)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--profile", default="cpu", help="whose detect settings to use")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        figures = measure(arguments.data, arguments.profile, Path(folder))
    print(json.dumps(figures))
