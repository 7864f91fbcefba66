"""What the two training stages share: an MLflow run around the fitting, and training.json."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict
from typing import Any

from viscoref.core.errors import ResourceError
from viscoref.core.files import write_json
from viscoref.core.model_info import TRAINING_FILE
from viscoref.core.paths import Workspace
from viscoref.core.progress import say, warn
from viscoref.core.settings import Task
from viscoref.pipelines.runtime.cluster import ray_cluster
from viscoref.pipelines.tracking.runs import Run, Tracker, flat
from viscoref.stages._publishing import Work


def train(
    workspace: Workspace,
    task: Task,
    variant: str,
    training: Any,
    work: Work,
    upstream: dict[str, Any],
    teacher: dict[str, float] | None = None,
    then: Callable[[], None] = lambda: None,
) -> None:
    """`upstream` has the earlier stages' settings that bear on the model, for MLflow's comparison.

    `teacher` has the figures of a model that was trained to label dialogs for this one. `then` is
    called once the network is fitted, and counts towards the training's time.
    """
    from viscoref.pipelines.training.ray_train import fit

    # Fetches the encoder once for all workers, and finds a wrong setting before Ray starts.
    copy(training).build_model()
    record = _record(variant, training.settings.identity | upstream, work)
    started, steps = time.monotonic(), training.settings.steps
    with _cluster_and_tracker(workspace) as tracker, _resumed_run(tracker, task, record, work) as run:
        counts = flat({"dialogs": work.summary})
        run.tag({name: count for name, count in counts.items() if isinstance(count, int | float)})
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
        then()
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
    id_file = work.shared / "run-id"
    stopped = tracker.find(run_id.decode()) if (run_id := id_file.read()) else None
    run = stopped or tracker.start_training(task, record)
    id_file.write(run.id.encode())
    return run
