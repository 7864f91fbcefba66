"""The tables of `viscoref compare`: the workspace's systems in the papers' columns, and the papers' rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import read_json
from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.core.settings import Task
from viscoref.pipelines.evaluation.comparisons import difference
from viscoref.pipelines.evaluation.results import (
    Result,
    measures,
    missing_seeds,
    results,
    seeds_note,
    trained_on_notes,
)
from viscoref.report import published
from viscoref.scores.spread import mean_scores

_GROUPS = {"discussed_": "Discussed ", "not_discussed_": "Not Discussed ", "": ""}
_PARTS = {"precision": "P", "recall": "R", "f1": "F1"}
# Each score's heading, in the order of the papers' tables.
COLUMNS: dict[Task, dict[str, str]] = {
    "coref": {group + part: start + end for group, start in _GROUPS.items() for part, end in _PARTS.items()},
    "dialog": {
        "mrr": "MRR",
        **{f"r_at_{k}": f"R@{k}" for k in (1, 5, 10)},
        "mean_rank": "Mean rank",
        "ndcg": "NDCG",
    },
}
_PAPERS: dict[Task, list[tuple[str, str, Mapping[str, Sequence[float]]]]] = {
    "coref": [("Yu et al. 2019, Table 1", "test", published.RESOLVERS)],
    "dialog": [
        ("Li and Moens 2021, Table 1", "test", published.RANKERS),
        ("Li and Moens 2021, appendix", "val", published.RANKERS_ON_VAL),
    ],
}
_CAVEATS: dict[Task, str] = {
    "coref": (
        "Quoted rows are copied from Yu et al. 2019, Table 1, and were not measured here. They are not the "
        "same test as ours: the authors scored all of VisPro's test split, with other phrases in the pools."
    ),
    "dialog": (
        "Quoted rows are copied from Li and Moens 2021, Table 1 and the appendix, and were not measured "
        "here. They are not the same test as ours: Table 1 is on VisDial's test split, and the appendix is "
        "on all of val, by which the authors also stopped training."
    ),
}


@dataclass(frozen=True)
class Row:
    system: str
    seeds: int | None  # None if it isn't trained
    scores: dict[str, float | None]  # means, and over several seeds a `NAME_sd` for each
    by_seed: list[float]  # the main score
    interval: dict[str, float]  # of the main score
    difference: dict[str, float] | None  # from the system that the table compares against
    out_of_date: bool = False  # whether its inputs have changed since it was scored


@dataclass(frozen=True)
class QuotedRow:
    system: str
    source: str
    split: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    task: Task
    protocol: str | None  # the resolvers' measure
    data: str  # synthetic or real
    dialogs: int
    main_score: str
    against: str
    rows: list[Row]
    quoted: list[QuotedRow]
    notes: list[str]


def comparisons(
    workspace: Workspace,
    tasks: Sequence[Task],
    protocol: str | None,
    against: str | None,
    quote: bool,
    experiments: bool = False,
) -> list[Comparison]:
    """One for each task and protocol that has scores. `against` replaces the first system where it occurs."""
    found = {task: _scored(workspace, task) for task in tasks if workspace.settings.enabled(task)}
    if not experiments:
        return _comparisons(found, tasks, protocol, against, quote)
    from viscoref.report.experiments import copy_experiments, with_experiments  # DVC is slow to import

    with TemporaryDirectory() as scratch:
        copies = copy_experiments(workspace, Path(scratch))
        found = {task: with_experiments(own, copies, task) for task, own in found.items()}
        return _comparisons(found, tasks, protocol, against, quote)


def _comparisons(
    found: Mapping[Task, list[Result]],
    tasks: Sequence[Task],
    protocol: str | None,
    against: str | None,
    quote: bool,
) -> list[Comparison]:
    names = [one.system for systems in found.values() for one in systems]
    if not found:
        raise InputError(f"params.yaml: no variant is listed in {' or '.join(f'run.{one}' for one in tasks)}")
    if not names:
        raise InputError("no system has been scored yet; run `viscoref run`")
    if against is not None and against not in names:
        raise InputError(
            f"no system {against!r} has been scored; use one of {', '.join(dict.fromkeys(names))}"
        )
    protocols = measures(found.get("coref", []))
    if protocol and found.get("coref") and protocol not in protocols:
        raise InputError(f"no resolver was scored under {protocol}; use one of {', '.join(protocols)}")
    return [
        _comparison(task, one, systems, against, quote)
        for task, systems in found.items()
        for one in (protocols if task == "coref" else [None])
        if protocol in (None, one) or task == "dialog"
        if systems
    ]


def _scored(workspace: Workspace, task: Task) -> list[Result]:
    found = results(workspace, task)
    scored = {one.system for one in found}
    if found and (absent := [name for name in workspace.settings.enabled(task) if name not in scored]):
        warn(f"run.{task} lists {', '.join(absent)}, with no scores yet; `viscoref run` makes them")
    if problem := missing_seeds(workspace, found):
        warn(problem)
    return found


def _comparison(
    task: Task, protocol: str | None, systems: list[Result], against: str | None, quote: bool
) -> Comparison:
    lacking = [one.system for one in systems if protocol and protocol not in one.scores]
    systems = [one for one in systems if one.system not in lacking]
    reference = next((one for one in systems if one.system == against), systems[0])
    # The paper's figures are all under the pool protocol.
    quoted = [
        QuotedRow(system, source, split, dict(zip(COLUMNS[task], figures, strict=False)))
        for source, split, table in (_PAPERS[task] if quote and protocol in ("pool", None) else [])
        for system, figures in table.items()
    ]
    notes = [seeds_note(systems), *trained_on_notes(systems), *[_CAVEATS[task]] * bool(quoted)]
    if lacking:
        notes.append(f"Not scored in this way: {', '.join(lacking)}.")
    if synthetic := any(one.synthetic for one in systems):
        notes.append("Our rows are from generated dialogs, and say nothing about real ones.")
    main_score = "f1" if protocol else "mrr"
    return Comparison(
        task,
        protocol,
        "synthetic" if synthetic else "real",
        len(read_json(reference.folders[0] / "details" / f"{protocol or 'mrr'}-tallies.json")),
        main_score,
        reference.system,
        [_row(one, reference, protocol, main_score) for one in systems],
        quoted,
        notes,
    )


def _row(result: Result, reference: Result, protocol: str | None, main_score: str) -> Row:
    by_seed = [_link_scores(one, protocol) if protocol else _rank_scores(one) for one in result.folders]
    return Row(
        result.system,
        result.seeds if result.is_trained else None,
        mean_scores(by_seed),
        [one[main_score] for one in by_seed],
        (result.scores[protocol] if protocol else result.scores)[f"{main_score}_interval"],
        None if result is reference else difference(result, reference, protocol or "mrr"),
    )


def _link_scores(evaluation: Path, protocol: str) -> dict[str, Any]:
    if protocol in ("resolved", "rewrites"):
        scores = read_json(evaluation / "scores.json")[protocol]
        return {part: scores[part] for part in _PARTS}
    groups = read_json(evaluation / "details" / f"{protocol}-links.json")
    return {
        group + part: groups[group.removesuffix("_") or "overall"][part]
        for group in _GROUPS
        for part in _PARTS
    }


def _rank_scores(evaluation: Path) -> dict[str, Any]:
    scores = read_json(evaluation / "scores.json")
    scores = scores.get("dialog", scores)  # the baselines' file has both tasks
    return {name: scores[name] for name in COLUMNS["dialog"]}
