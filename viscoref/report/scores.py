"""One task's variants and baseline: their scores, what they are, and their curves."""

import json
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from viscoref.core.files import read_json
from viscoref.core.manifest import read_manifest
from viscoref.core.params import Settings
from viscoref.core.paths import BASELINES, Workspace
from viscoref.core.progress import counted
from viscoref.core.ranker_settings import DialogSettings
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.core.settings import Task, TrainSettings
from viscoref.pipelines.evaluation.comparisons import Differences
from viscoref.pipelines.evaluation.results import (
    MEASURES,
    PictureGain,
    measures,
    picture_gains,
    results,
    seeds_note,
    trained_on_notes,
)
from viscoref.report.charts import Chart, Line, by_rank, linear

_PATHS = ("resolver", "glove", "teacher_encoder")
_COLOURS = 8  # in report.css


@dataclass(frozen=True)
class System:
    name: str
    colour: str
    description: str
    scores: dict[str, Any]  # means over the seeds; the resolver's are by measure
    seeds: int | None = None  # if it is trained


@dataclass(frozen=True)
class TaskScores:
    variants: list[System]
    baseline: System
    dialogs: int
    charts: list[Chart]
    differences: Differences
    picture_gains: list[PictureGain]
    boxes: dict[str, dict[str, Any]]  # by variant, for those whose boxes were scored
    seeds_note: str
    measures: dict[str, str]  # the resolver's, with their titles

    @property
    def systems(self) -> list[System]:
        return [*self.variants, self.baseline]


def task_scores(workspace: Workspace, task: Task, differences: Differences) -> TaskScores | None:
    """None if no variant is switched on."""
    names = workspace.settings.enabled(task)
    if not names:
        return None
    found = results(workspace, task)
    scores = {one.system: one.scores for one in found}
    seeds = {one.system: one.seeds for one in found if one.is_trained}
    variants = [
        System(
            name,
            f"colour-{number % _COLOURS}",
            _describe(workspace.settings, task, name),
            scores[name],
            seeds.get(name),
        )
        for number, name in enumerate(names)
    ]
    baseline = System(BASELINES[task], "colour-none", "baseline", scores.get(BASELINES[task], {}))

    def lines(plot: str, x: str, y: str) -> list[Line]:
        curves = (read_json(workspace.evaluation(task, one.name) / f"{plot}.json") for one in variants)
        return [
            Line(one.name, one.colour, [(point[x], point[y]) for point in curve])
            for one, curve in zip(variants, curves, strict=True)
            if curve
        ]

    losses = lines("loss", "step", "loss")
    charts = [linear("Training loss", "step", losses)] if losses else []
    if task == "coref" and losses:
        charts.append(linear("Validation F1", "step", lines("validation", "step", "f1")))
        charts += _visual_weights(workspace.settings, variants)
    elif task == "dialog":
        floor = Line(baseline.name, baseline.colour, [(k, baseline.scores[f"r_at_{k}"]) for k in (1, 5, 10)])
        charts.append(linear("Holdout MRR", "step", lines("validation", "step", "mrr")))
        charts.append(by_rank("Recall at k", [*lines("recall", "k", "recall"), floor]))
    summary = read_manifest(workspace.evaluation(task, names[0])).summary
    dialogs = summary["dialogs"] + summary.get("rewrites", 0)
    note = " ".join([seeds_note(found), *trained_on_notes(found)])
    titles = {name: MEASURES[name] for name in measures(found)} if task == "coref" else {}
    boxes = {one.system: one.boxes for one in found if one.boxes}
    return TaskScores(
        variants, baseline, dialogs, charts, differences, picture_gains(found), boxes, note, titles
    )


def _visual_weights(settings: Settings, variants: list[System]) -> list[Chart]:
    """Yu et al.'s Figure 6, from the variants that differ from the first in that weight alone."""
    first, swept = settings.coref_variant(variants[0].name), {}
    protocol = settings.evaluate_coref.protocols[0]
    for system in (one for one in variants if protocol in one.scores):
        own = settings.coref_variant(system.name)
        if (
            isinstance(own, TrainedResolverSettings)
            and first.model_copy(update={"visual_weight": own.visual_weight}) == own
        ):
            swept[own.visual_weight] = system.scores
    if len(swept) < 2:
        return []
    groups = {"Overall": "f1", "Discussed": "discussed_f1", "Not Discussed": "not_discussed_f1"}
    lines = [
        Line(name, f"colour-{number}", [(weight, swept[weight][protocol][key]) for weight in sorted(swept)])
        for number, (name, key) in enumerate(groups.items())
    ]
    return [linear(f"F1 under {protocol}", "visual weight", lines, least_step=0.1)]


def _describe(settings: Settings, task: Task, variant: str) -> str:
    trained, changes = settings.variant(task, variant), settings.changes(task, variant)
    if not isinstance(trained, TrainSettings):
        name = (
            PureWindowsPath(trained.encoder).name if isinstance(trained, DialogSettings) else trained.system
        )
        return f"{name}, not trained here"
    # An encoder may be a local folder, whose path has no place in a page that gets passed on.
    parts = [PureWindowsPath(trained.encoder).name]
    if trained.layers:
        parts.append(counted(trained.layers, "layer"))
    parts.append(f"{counted(trained.steps, 'step')} of {counted(trained.batch_size, 'dialog')}")
    parts += [
        f"{name}: {json.dumps(PureWindowsPath(value).name if name in _PATHS and value else value)}"
        for name, value in changes.items()
        if name not in ("encoder", "layers", "steps", "batch_size")
    ]
    return ", ".join(parts)
