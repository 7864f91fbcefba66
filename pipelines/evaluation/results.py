"""A workspace's scores, as the closing summary and the report show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from viscoref._core.files import read_json
from viscoref._core.paths import BASELINES, Workspace
from viscoref._core.settings import Task

_PARTS = {
    "all": "",
    "not_discussed": ", Not Discussed",
    "colour": ", colour questions",
    "count": ", counting questions",
    "yes_no": ", yes or no questions",
    "other": ", other questions",
}


@dataclass(frozen=True)
class Result:
    system: str  # a variant, or the baseline
    synthetic: bool
    scores: dict[str, Any]  # the resolver's are by protocol
    boxes: dict[str, Any] | None = None  # the resolver's, if VD-Ref's pictures were there


def results(workspace: Workspace, task: Task) -> list[Result]:
    """Of the variants that are switched on and have been scored, and then of the baseline."""
    found = []
    for variant in workspace.settings.enabled(task):
        if (path := workspace.evaluation(task, variant) / "scores.json").exists():
            scores = read_json(path)
            synthetic, boxes = scores.pop("data") == "synthetic", scores.pop("boxes", None)
            found.append(Result(variant, synthetic, scores, boxes))
    if (path := workspace.baselines / "scores.json").exists() and task in (scores := read_json(path)):
        found.append(Result(BASELINES[task], scores["data"] == "synthetic", scores[task]))
    return found


@dataclass(frozen=True)
class PictureGain:
    system: str
    measure: str
    figures: dict[str, float]  # with, without, difference, low and high
    is_overall: bool


def picture_gains(found: Sequence[Result]) -> list[PictureGain]:
    """From either task's results. Scores from before these were measured have none."""
    gains = []
    for result in found:
        by_protocol = {f"{name} F1": one for name, one in result.scores.items()}
        for measure, scores in ({"MRR": result.scores} if "mrr" in result.scores else by_protocol).items():
            for part, figures in scores.get("picture_gain", {}).items():
                if part in _PARTS:
                    gains.append(PictureGain(result.system, measure + _PARTS[part], figures, part == "all"))
    return gains
