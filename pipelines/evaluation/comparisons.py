"""Each variant against the first that params.yaml lists, on the same dialogs."""

from viscoref._core.files import read_json
from viscoref._core.metrics.intervals import Tally, paired_difference
from viscoref._core.paths import Workspace
from viscoref._core.settings import Task

Differences = dict[str, dict[str, dict[str, float]]]


def differences(workspace: Workspace, task: Task) -> Differences:
    """By variant, and then by protocol for the resolver, or for the ranker by the rounds that count."""
    names = workspace.settings.enabled(task)
    measures = workspace.settings.evaluate_coref.protocols if task == "coref" else ["mrr", "pronoun_rounds"]

    def tallies(variant: str, measure: str) -> list[Tally]:
        return list(read_json(workspace.evaluation(task, variant) / "details" / f"{measure}-tallies.json"))

    return {
        name: {one: paired_difference(tallies(name, one), tallies(names[0], one)) for one in measures}
        for name in names[1:]
    }
