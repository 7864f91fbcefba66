"""Whether a challenger is to become the champion, and the evidence."""

from pathlib import Path
from typing import Any

from viscoref.core.files import folder_digest
from viscoref.core.model_info import read_any_info
from viscoref.core.paths import Workspace
from viscoref.core.resolver_settings import READ_AT_USE
from viscoref.core.settings import Task
from viscoref.corpora.trained_on import TrainedOn
from viscoref.pipelines.retraining.frozen_set import FrozenSet
from viscoref.pipelines.retraining.rule import Comparison, challenger_wins, compare
from viscoref.pipelines.retraining.scores import REWRITES, baseline_score, tallies
from viscoref.scores.intervals import Tally, score


def contest(
    workspace: Workspace, task: Task, challenger: Path, champion: Path | None
) -> tuple[bool, dict[str, Any]]:
    """Without a champion, the challenger must reach the trivial baseline."""
    records = [TrainedOn.saved(folder) for folder in (challenger, champion)]
    frozen = FrozenSet(workspace, task, records[0] | records[1])
    if not records[0].hashes:
        frozen.check_not_trained_on()
    new = tallies(workspace, task, frozen, challenger)
    old = tallies(workspace, task, frozen, champion) if champion else {}
    compared = {metric: compare(new[metric], old[metric]) for metric in old}
    metric, floor = next(iter(new)), None if champion else baseline_score(workspace, task, frozen)
    if champion:
        wins = challenger_wins(list(compared.values()), _differ_only_in_use(challenger, champion))
    else:
        wins = score(new[metric]) >= (floor or 0)
    return wins, {
        "metric": metric,
        **_figures(new[metric], compared.get(metric)),
        "baseline_score": floor,
        "rewrites": _figures(new[REWRITES], compared.get(REWRITES)) if REWRITES in new else None,
        "trained_on": frozen.left_out,
        "frozen_digest": frozen.digest,
    }


def _differ_only_in_use(*models: Path) -> bool:
    """No score shows another box finder, so such a change could never be a clear gain."""
    one, other = (read_any_info(model).settings.model_dump(include=READ_AT_USE) for model in models)
    return one != other and len({folder_digest(model, "*.safetensors") for model in models}) == 1


def _figures(challenger: list[Tally], comparison: Comparison | None) -> dict[str, float | None]:
    return {
        "challenger_score": score(challenger),
        "champion_score": comparison.champion if comparison else None,
        "p_value": comparison.p_value if comparison else None,
        "frozen_dialogs": len(challenger),
    }
