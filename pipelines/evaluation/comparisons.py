"""Paired differences between systems, on the same dialogs."""

from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import read_json
from viscoref.core.paths import Workspace
from viscoref.core.settings import Task
from viscoref.pipelines.evaluation.results import Result, measures, results
from viscoref.scores.intervals import Tally
from viscoref.scores.spread import difference_over_seeds

# In an evaluation's details: the rows of the test dialogs, and of the rewrites, that the model trained on.
LEFT_OUT_FILE = "left-out.json"

Differences = dict[str, dict[str, dict[str, float]]]


def differences(workspace: Workspace, task: Task) -> Differences:
    """Each variant against the first that params.yaml lists.

    By variant, and then by each measure that both resolvers have, or for the ranker by the rounds that count.
    """
    variants = [one for one in results(workspace, task) if one.system in workspace.settings.enabled(task)]

    def shared(one: Result) -> list[str]:
        if task == "dialog":
            return ["mrr", "pronoun_rounds"]
        return [name for name in measures(variants[:1]) if name in one.scores]

    return {
        one.system: {name: difference(one, variants[0], name) for name in shared(one)} for one in variants[1:]
    }


def difference(ours: Result, theirs: Result, measure: str) -> dict[str, float]:
    """On the dialogs that neither has trained on."""
    sides = [[_tallies(folder, measure) for folder in one.folders] for one in (ours, theirs)]
    seeds = [*sides[0], *sides[1]]
    rows = [row for row, own in enumerate(zip(*seeds, strict=False)) if None not in own]
    if len({len(seed) for seed in seeds}) > 1 or not rows:
        raise InputError(
            f"{ours.system} and {theirs.system} were scored on different dialogs; run `viscoref run`, "
            "or `dvc exp remove` an experiment that had other data"
        )
    return difference_over_seeds(
        *([[seed[row] or (0, 0) for row in rows] for seed in side] for side in sides)
    )


def _tallies(evaluation: Path, measure: str) -> list[Tally | None]:
    """One for each test dialog, which is None if the dialog was left out."""
    tallies: list[Tally | None] = read_json(evaluation / "details" / f"{measure}-tallies.json")
    if (path := evaluation / "details" / LEFT_OUT_FILE).exists():
        for row in read_json(path)["rewrites" if measure == "rewrites" else "dialogs"]:
            tallies.insert(row, None)
    return tallies
