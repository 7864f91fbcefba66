"""What the two training stages share: an MLflow run around the fitting, and training.json."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

from viscoref._errors import ResourceError
from viscoref._files import read_json, write_json
from viscoref._progress import say, warn
from viscoref._settings import Task
from viscoref._workspace import Workspace
from viscoref.pipelines.cluster import ray_cluster
from viscoref.pipelines.tracking import Run, Tracker
from viscoref.stages.publishing import Work

TRAINING_FILE = "training.json"


def train(
    workspace: Workspace,
    task: Task,
    variant: str,
    training: Any,
    work: Work,
    upstream: dict[str, Any],
    teacher: dict[str, float] | None = None,
) -> None:
    """`upstream` has the earlier stages' settings that bear on the model, for MLflow's comparison.

    `teacher` has the figures of a model that was trained to label dialogs for this one.
    """
    from viscoref.pipelines.training.ray_train import fit

    # Fetches the encoder once for all workers, and finds a wrong setting before Ray starts.
    copy(training).build_model()
    record = _record(variant, training.settings.model_dump() | upstream, work)
    started, steps = time.monotonic(), training.settings.steps
    with _cluster_and_tracker(workspace) as tracker, _resumed_run(tracker, task, record, work) as run:
        run.log_metrics({"dialogs": work.summary})
        lost = False

        def watch(curve: list[dict[str, float]]) -> None:
            nonlocal lost
            try:
                if not lost:
                    run.log_curve(curve)
            except ResourceError:
                lost = True
                warn("MLflow doesn't answer; training goes on, and its curves are sent when it ends")

        fitted = fit(training, work.shared / "training", work.output, watch)
        run.log_curve(fitted.curve)
        outcome: dict[str, Any] = {"best_step": fitted.best["step"], "seconds": time.monotonic() - started}
        if teacher:
            outcome |= {"seconds": outcome["seconds"] + teacher["seconds"], "teacher": teacher}
        run.log_metrics(outcome)
        run.tag({f"workers.{name}": value for name, value in asdict(fitted.workers).items()})
    write_json(work.output / TRAINING_FILE, record | outcome | {"run_id": run.id, "curve": fitted.curve})
    score = f"{training.criterion.upper()} {fitted.best[f'val/{training.criterion}']:.1f}"
    label = " (synthetic)" if training.info.synthetic else ""
    say(f"kept step {fitted.best['step']:,} of {steps:,}, with validation {score}{label}")


def record_untrained(
    workspace: Workspace, task: Task, variant: str, settings: dict[str, Any], work: Work
) -> None:
    """A system that is only scored gets a run too, so that MLflow compares it with the others."""
    record = _record(variant, settings, work)
    with _resumed_run(Tracker(workspace), task, record, work) as run:
        write_json(work.output / TRAINING_FILE, record | {"run_id": run.id, "curve": []})
    say(f"{variant} needs no training")


def run_of(workspace: Workspace, task: Task, model: Path) -> Run:
    """The run that trained this model. One that came by `dvc pull` gets a copy in this store."""
    tracker, record = Tracker(workspace), read_json(model / TRAINING_FILE)
    if run := tracker.find(record["run_id"]):
        return run
    warn(f"MLflow has no run {record['run_id']}, which trained {model}; it is copied to a new one")
    run = _start(tracker, task, record)
    run.tag({"copy_of": record["run_id"]})
    run.log_curve(record["curve"])
    return run


@contextmanager
def _cluster_and_tracker(workspace: Workspace) -> Iterator[Tracker]:
    """Side by side, because making MLflow's store takes as long as starting Ray."""
    with ThreadPoolExecutor(1) as pool:
        tracker = pool.submit(Tracker, workspace)
        with ray_cluster():
            yield tracker.result()


def _record(variant: str, settings: dict[str, Any], work: Work) -> dict[str, Any]:
    return {
        "format": 1,
        "variant": variant,
        "synthetic": work.synthetic,
        "settings": settings,
        "inputs": dict(work.inputs),
    }


def _resumed_run(tracker: Tracker, task: Task, record: dict[str, Any], work: Work) -> Run:
    note = work.shared / "run-id"
    run = (tracker.find(earlier.decode()) if (earlier := note.read()) else None) or _start(
        tracker, task, record
    )
    note.write(run.id.encode())
    return run


def _start(tracker: Tracker, task: Task, record: dict[str, Any]) -> Run:
    return tracker.start(task, record["variant"], record["synthetic"], record["settings"], record["inputs"])
