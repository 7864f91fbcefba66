"""Whether a resolver's confidence means what it says, with and without its calibration.

The calibration is fitted on VisPro's val dialogs, as training does, and is judged on the test dialogs.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from inputs import vispro_file

from viscoref import ViscorefError
from viscoref.models.coref.calibration import Calibration, Decision
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.tracking.locate import model_folder
from viscoref.pipelines.training.calibrating import judged_decisions

BINS = 10
THRESHOLDS = (0.5, 0.7, 0.9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder with VisPro's val and test files")
    parser.add_argument("--model", help="a folder or an MLflow URI; by default the workspace's")
    arguments = parser.parse_args()
    model = load_resolver(model_folder("coref", arguments.model))
    val, test = (
        list(judged_decisions(model, vispro_file(arguments.data, split))) for split in ("val", "test")
    )
    calibration, links = Calibration.fitted(val), [one for one in test if one.is_linked]
    scaled = [one._replace(confidence=calibration.confidence(one.confidence, True)) for one in links]
    print(json.dumps({"links": len(links), "raw": figures(links), "calibrated": figures(scaled)}))


def figures(decisions: Sequence[Decision]) -> dict[str, Any]:
    """`error` is the expected calibration error: the mean gap between a bin's confidence and its accuracy."""
    confidence = np.array([one.confidence for one in decisions])
    is_right = np.array([one.is_right for one in decisions])
    gaps = np.bincount(np.minimum(confidence * BINS, BINS - 1).astype(int), confidence - is_right)
    return {
        "error": 100 * np.abs(gaps).sum() / len(decisions),
        "at_least": {
            threshold: {"links": int(kept.sum()), "right": 100 * is_right[kept].mean()}
            for threshold in THRESHOLDS
            if (kept := confidence >= threshold).any()
        },
    }


if __name__ == "__main__":
    try:
        main()
    except ViscorefError as error:
        sys.exit(f"error: {error}")
