"""Train and score each listed variant's replicates.

DVC can't make a stage for each number up to `run.seeds`, so this one stage keeps track of them all.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import move

from viscoref.core.files import remove, value_digest
from viscoref.core.paths import Workspace
from viscoref.core.progress import say
from viscoref.core.settings import TASKS
from viscoref.core.source_code import imported_code_digest
from viscoref.pipelines.evaluation.results import results
from viscoref.pipelines.evaluation.seeds import SeedWorkspace, recorded_keys, replicates_of, was_trained
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.pipelines.runtime.recipes import Recipe
from viscoref.pipelines.runtime.work_folders import remove_published_work
from viscoref.stages._publishing import Work, publishing

# Each model and evaluation has a key of its own, so only a new layout of the folder would change this.
_RECIPE = "seeds 1"

# Takes the workspace, a stage's name and a variant.
StageRunner = Callable[[Workspace, str, str], None]


@dataclass(frozen=True)
class _Step:
    seed: SeedWorkspace
    stage: str
    place: str  # of what it makes, within the output
    key: str


def run(workspace: Workspace, run_stage: StageRunner) -> None:
    target = workspace.output("seeds")
    recipes = [Recipe(_RECIPE, imported_code_digest(__name__))]
    with publishing(__name__, workspace, target, None, (), recipes=recipes, for_any_inputs=True) as work:
        # Seeds that aren't wanted now stay too, like the model of a variant that is switched off.
        copy_previous_output(workspace, target, recipes, work.output)
        keys = recorded_keys(work.output)
        work.output.mkdir(exist_ok=True)
        steps = {
            value_digest(step.place, step.key)[:16]: step for step in _steps(workspace, work.output, keys)
        }
        unfinished = work.finished_shards.unfinished(steps)
        for name, step in steps.items():
            if name in unfinished:
                work.finished_shards.make(name, partial(_make, step, run_stage, work))
                remove_published_work(workspace)
            remove(work.output / step.place)
            work.finished_shards.gather([name], work.output / step.place)
            keys[step.place] = step.key
        work.summary.update(recipe=_RECIPE, keys=dict(sorted(keys.items())))
    if workspace.settings.run.seeds > 1:
        _group_runs(workspace)


def _steps(workspace: Workspace, output: Path, keys: dict[str, str]) -> list[_Step]:
    """What `keys` lacks, with all training before any scoring."""
    training, scoring = [], []
    for task in TASKS:
        trained = (
            one for one in workspace.settings.enabled(task) if was_trained(workspace.evaluation(task, one))
        )
        for seed in (one for variant in trained for one in replicates_of(workspace, task, variant, output)):
            model, scores = (path.relative_to(output).as_posix() for path in (seed.model, seed.scores))
            if is_stale := keys.get(model) != seed.model_key:
                training.append(_Step(seed, f"train_{task}", model, seed.model_key))
            if is_stale or keys.get(scores) != seed.scores_key:
                scoring.append(_Step(seed, f"evaluate_{task}", scores, seed.scores_key))
    return training + scoring


def _make(step: _Step, run_stage: StageRunner, work: Work, shard: Path) -> Counter[str]:
    say(f"{step.stage}@{step.seed.variant}, seed {step.seed.seed}")
    run_stage(step.seed, step.stage, step.seed.variant)
    remove(shard)
    shard.parent.mkdir(parents=True, exist_ok=True)
    move(work.output / step.place, shard)
    return Counter()


def _group_runs(workspace: Workspace) -> None:
    from viscoref.pipelines.tracking.runs import Tracker  # slow to import, and one seed doesn't need it

    tracker = Tracker(workspace)
    for task in TASKS:
        for found in (one for one in results(workspace, task) if one.seeds > 1):
            models = {one.seed: one.model for one in replicates_of(workspace, task, found.system)}
            models[min(models) - 1] = workspace.output(f"train_{task}", found.system)
            tracker.group_seeds(task, models, found.scores | ({"boxes": found.boxes} if found.boxes else {}))
