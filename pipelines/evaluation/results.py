"""A workspace's scores, as the closing summary and the report show them."""

from dataclasses import dataclass
from typing import Any

from viscoref._core.files import read_json
from viscoref._core.paths import BASELINES, Workspace
from viscoref._core.settings import Task


@dataclass(frozen=True)
class Result:
    system: str  # a variant, or the baseline
    synthetic: bool
    scores: dict[str, Any]  # the resolver's are by protocol


def results(workspace: Workspace, task: Task) -> list[Result]:
    """Of the variants that are switched on and have been scored, and then of the baseline."""
    found = []
    for variant in workspace.settings.enabled(task):
        if (path := workspace.evaluation(task, variant) / "scores.json").exists():
            scores = read_json(path)
            found.append(Result(variant, scores.pop("data") == "synthetic", scores))
    if (path := workspace.baselines / "scores.json").exists() and task in (scores := read_json(path)):
        found.append(Result(BASELINES[task], scores["data"] == "synthetic", scores[task]))
    return found
