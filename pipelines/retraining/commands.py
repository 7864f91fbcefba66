"""Retraining as a scheduler calls it. With nothing new, it imports neither MLflow, DVC nor torch."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from viscoref.core.errors import SettingsError, ViscorefError
from viscoref.core.paths import MAIN_VARIANT, Workspace
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.core.settings import TASKS, Task
from viscoref.pipelines.retraining.state import RetrainingState
from viscoref.pipelines.runtime.stopping import STOPPED_STATUSES, exiting_when_told_to_stop, wait_or_stop
from viscoref.pipelines.tracking.pulled import pulled_record

if TYPE_CHECKING:
    from viscoref.pipelines.retraining.champions import Decision, Rollback

_VISCOREF = (sys.executable, "-P", "-m", "viscoref")
RUN_DAG = (*_VISCOREF, "run")
SUBMIT_DAG, _STOP_JOB = ((*_VISCOREF, name, "--for-retraining") for name in ("submit", "stop"))


def retrain(workspace: Workspace, dag_command: Sequence[str] = RUN_DAG) -> "list[Decision]":
    """Run the DAG and return a decision for each main model, or [] if no input changed since last time."""
    tasks = [task for task in TASKS if MAIN_VARIANT in workspace.settings.enabled(task)]
    if "coref" in tasks and not isinstance(
        workspace.settings.coref_variant(MAIN_VARIANT), TrainedResolverSettings
    ):
        tasks.remove("coref")  # a rule is only for comparison, and can't be put to use
    if not tasks:
        raise SettingsError(
            f"params.yaml: no {MAIN_VARIANT} model is trained; add it to run.coref or run.dialog"
        )
    state = RetrainingState(workspace)
    with exiting_when_told_to_stop(), state.lock():
        workspace.ensure_id()
        pulled_record(workspace)  # raises in a clone that would train everything for lack of a `dvc pull`
        # Taken before the DAG runs, so that a file that arrives meanwhile is new to the next retraining.
        inputs = state.inputs()
        if state.has_run_on(inputs):
            return []
        try:
            _run_dag(workspace, dag_command)

            from viscoref.pipelines.retraining.champions import choose_champions

            with _with_the_teams_champions(workspace):
                decisions = choose_champions(workspace, tasks)
        except BaseException as error:
            cause = str(error) or type(error).__name__ if isinstance(error, Exception) else "it was stopped"
            state.record({"outcome": "failed", "error": cause})
            raise
        state.mark_run_on(inputs)
        return decisions


def roll_back(workspace: Workspace, task: Task | None) -> "list[Rollback]":
    with RetrainingState(workspace).lock(), _with_the_teams_champions(workspace):
        from viscoref.pipelines.retraining.champions import restore_champions

        return restore_champions(workspace, task)


@contextmanager
def _with_the_teams_champions(workspace: Workspace) -> Iterator[None]:
    from viscoref.pipelines.retraining.team import adopt_champions, hand_over_champions

    adopt_champions(workspace)
    yield
    hand_over_champions(workspace)


def _run_dag(workspace: Workspace, command: Sequence[str]) -> None:
    status = _call(workspace, command)
    if command == SUBMIT_DAG and status not in (0, 1):  # a signal ended it, and its job would run on
        _call(workspace, _STOP_JOB)
    if status in STOPPED_STATUSES:
        raise SystemExit(status)
    if status:
        raise ViscorefError(
            f"the DAG failed with status {status}, and no champion changed; fix the cause and run again"
        )


def _call(workspace: Workspace, command: Sequence[str]) -> int:
    # Its output goes to stderr, which leaves stdout to --json.
    with subprocess.Popen(command, cwd=workspace.root, stdin=subprocess.DEVNULL, stdout=2) as process:
        return wait_or_stop(process)
