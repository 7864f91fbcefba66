"""Which scores the next run would replace."""

from contextlib import suppress
from functools import cache

from viscoref.core.errors import ViscorefError
from viscoref.core.paths import BASELINES, CODE_STAGE, Workspace
from viscoref.core.settings import TASKS, Task
from viscoref.pipelines.runtime.unwatched_inputs import changed_stages


def out_of_date(workspace: Workspace) -> set[tuple[Task, str]]:
    """The systems for which a setting, data file or earlier output has changed since they were scored."""
    if not (workspace.root / "dvc.lock").exists():
        return set()
    from viscoref.pipelines.submission.tracked import dvc_repo, planned_stages

    scoring = {
        (task, one): f"evaluate_{task}@{one}" for task in TASKS for one in workspace.settings.enabled(task)
    }
    scoring |= {(task, BASELINES[task]): "baselines" for task in TASKS}
    # DVC can't read a copy outside git in which nothing has run.
    with suppress(ViscorefError), dvc_repo(workspace.root) as repo:
        stages = {one.addressing: one for one in repo.index.stages}
        edited = {name for name, is_edited in changed_stages(workspace).items() if is_edited}

        @cache
        def has_changed(name: str) -> bool:
            # Not `dvc status`, which waits for a lock that a run may hold.
            inputs = [] if name == CODE_STAGE or stages[name].frozen else stages[name].deps
            return name in edited or any(one.exists and one.status() for one in inputs)

        return {one for one, name in scoring.items() if any(map(has_changed, planned_stages(repo, [name])))}
    return set()
