"""A workspace's scores, as the closing summary, the report and `compare` show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viscoref.core.files import read_json
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import BASELINES, Workspace
from viscoref.core.progress import counted
from viscoref.core.settings import Task
from viscoref.pipelines.evaluation.seeds import evaluations, was_trained
from viscoref.scores.spread import mean_scores

# The resolver's measures, the headline first. The last two are the papers' protocols.
MEASURES = {
    "resolved": "as resolved",
    "rewrites": "rewrites",
    "pool": "pool protocol",
    "caption": "caption protocol",
}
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
    scores: dict[str, Any]  # means over the seeds; the resolver's are by measure
    folders: list[Path]  # each seed's evaluation
    is_trained: bool = False
    boxes: dict[str, Any] | None = None  # the resolver's, if VD-Ref's pictures were there
    trained_on: int = 0  # the test dialogs that its scores leave out

    @property
    def seeds(self) -> int:
        return len(self.folders)


def results(workspace: Workspace, task: Task) -> list[Result]:
    """Of the variants that are switched on and have been scored, and then of the baseline."""
    found = []
    for variant in workspace.settings.enabled(task):
        if (workspace.evaluation(task, variant) / "scores.json").exists():
            folders = evaluations(workspace, task, variant)
            scores = mean_scores([read_json(folder / "scores.json") for folder in folders])
            synthetic, boxes = scores.pop("data") == "synthetic", scores.pop("boxes", None)
            known = read_manifest(folders[0]).summary.get("trained_on", 0)
            found.append(Result(variant, synthetic, scores, folders, was_trained(folders[0]), boxes, known))
    if (path := workspace.baselines / "scores.json").exists() and task in (scores := read_json(path)):
        found.append(Result(BASELINES[task], scores["data"] == "synthetic", scores[task], [path.parent]))
    return found


def measures(resolvers: Sequence[Result]) -> list[str]:
    """Those that any variant has. Only a trained one has the first two, and not from earlier releases."""
    variants = [one for one in resolvers if one.system != BASELINES["coref"]] or resolvers
    found = dict.fromkeys(name for one in variants for name in one.scores)
    return sorted(found, key=lambda name: (name != "resolved", name != "rewrites"))


def trained_on_notes(found: Sequence[Result]) -> list[str]:
    return [
        f"{one.system} isn't scored on {counted(one.trained_on, 'test dialog')} that it has trained on."
        for one in found
        if one.trained_on
    ]


def missing_seeds(workspace: Workspace, found: Sequence[Result]) -> str | None:
    """A line that names the systems that have fewer seeds than params.yaml asks for, if there are any."""
    wanted = workspace.settings.run.seeds
    short = dict.fromkeys(
        f"{one.system} has {one.seeds}" for one in found if one.is_trained and one.seeds < wanted
    )
    return f"run.seeds is {wanted}, but {', '.join(short)}; `viscoref run` trains the rest" if short else None


def with_spread(scores: Mapping[str, Any], name: str, digits: int = 1) -> str:
    """A mean over seeds as "61.2 ± 0.4", a single figure as "61.2", and a missing one as a dash."""
    if scores.get(name) is None:
        return "-"
    spread = f" ± {scores[f'{name}_sd']:.{digits}f}" if f"{name}_sd" in scores else ""
    return f"{scores[name]:.{digits}f}{spread}"


def seeds_note(found: Sequence[Result]) -> str:
    """How many seeds the figures of these systems come from."""
    trained = [one for one in found if one.is_trained]
    if not trained:
        return "No system here is trained, so none has a seed."
    counts = sorted({one.seeds for one in trained})
    if counts == [1]:
        return (
            "Trained systems' figures are from one seed, so intervals allow only for the choice of dialogs."
        )
    several = " or ".join(str(count) for count in counts if count > 1)
    note = f"A figure with ± is the mean and standard deviation of {several} seeds."
    single = ", ".join(one.system for one in trained if one.seeds == 1)
    note += " The intervals allow for the seeds and for the choice of dialogs."
    return f"{note} From one seed only: {single}." if single else note


@dataclass(frozen=True)
class PictureGain:
    system: str
    measure: str
    figures: dict[str, float]  # with, without, difference, low and high, and over seeds their spreads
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
