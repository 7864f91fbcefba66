"""Paired differences between systems, on the same dialogs."""

from viscoref.core.errors import InputError
from viscoref.core.files import read_json
from viscoref.core.paths import Workspace
from viscoref.core.settings import Task
from viscoref.pipelines.evaluation.results import Result, results
from viscoref.scores.spread import difference_over_seeds

Differences = dict[str, dict[str, dict[str, float]]]


def differences(workspace: Workspace, task: Task) -> Differences:
    """Each variant against the first that params.yaml lists.

    By variant, and then by protocol for the resolver, or for the ranker by the rounds that count.
    """
    variants = [one for one in results(workspace, task) if one.system in workspace.settings.enabled(task)]
    measures = workspace.settings.evaluate_coref.protocols if task == "coref" else ["mrr", "pronoun_rounds"]
    return {
        one.system: {measure: difference(one, variants[0], measure) for measure in measures}
        for one in variants[1:]
    }


def difference(ours: Result, theirs: Result, measure: str) -> dict[str, float]:
    sides = [
        [read_json(folder / "details" / f"{measure}-tallies.json") for folder in one.folders]
        for one in (ours, theirs)
    ]
    if len({len(seed) for side in sides for seed in side}) > 1:
        raise InputError(
            f"{ours.system} and {theirs.system} were scored on different dialogs; run `viscoref run`"
        )
    return difference_over_seeds(*sides)
