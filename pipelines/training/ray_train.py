"""Running the loop on data-parallel Ray Train workers, with checkpoints."""

import json
import logging
import os
import pickle
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from errno import ENOSPC
from pathlib import Path
from statistics import fmean
from threading import Event, Thread, current_thread, main_thread

from ray.exceptions import RayError
from ray.train import CheckpointConfig, Result, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.v2._internal.exceptions import CheckpointManagerInitializationError as BadCheckpointList
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError
from ray.train.v2.api.config import FailureConfig

from viscoref.core.errors import ResourceError, ViscorefError, explain
from viscoref.core.progress import counted, progress, say, warn
from viscoref.core.rehearsing import Timing, is_rehearsal, note
from viscoref.core.resources import cluster_address
from viscoref.pipelines.runtime.cluster import (
    Workers,
    for_ray_workers,
    plan_workers,
    ray_cluster,
    replan_workers,
)
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.training.local_group import LocalGroup
from viscoref.pipelines.training.loop import MODEL_FOLDER, OUT_OF_MEMORY, Point, model_is_whole
from viscoref.pipelines.training.task import TrainingTask
from viscoref.pipelines.training.worker import CURVE_FILE, Job, damaged, work

_TRIES = 3  # without reaching a new checkpoint
_POLL_SECONDS = 2
_STARTING_STEPS = 2
_SECONDS_FOR_PLACEMENT = "10"


@dataclass(frozen=True)
class Fitted:
    best: Point
    curve: list[Point]
    workers: Workers


def fit(
    task: TrainingTask,
    storage: Storage,
    output: Path,
    watch: Callable[[list[Point]], None] = lambda curve: None,
    label: str = "steps",
) -> Fitted:
    """Go on from the last checkpoint in `storage`, if any, and copy the best model to `output`."""
    with ray_cluster(), progress(label, task.settings.steps) as update:
        tell_of_memory = memory_notice()

        def show(curve: list[Point]) -> None:
            tell_of_memory(curve)
            update(int(curve[-1]["step"]), f"loss {curve[-1]['loss']:.3f}")
            watch(curve)

        with _watching(storage, show):
            result, workers = _fit_through_failures(task, storage)
        tell_of_memory(_curve(storage))
        update(task.settings.steps, "")
    checkpoint, best = max(result.best_checkpoints or [], key=lambda kept: kept[1][f"val/{task.criterion}"])
    with checkpoint.as_directory() as folder:
        if not model_is_whole(Path(folder)):
            raise damaged(checkpoint.path, storage)
        shutil.copytree(Path(folder, MODEL_FOLDER), output, dirs_exist_ok=True)
    if is_rehearsal():
        _note_times(label, _curve(storage), task.settings.batch_size)
    return Fitted(best, _curve(storage), workers)


def _note_times(label: str, curve: list[Point], batch_size: int) -> None:
    """A short training has a point for each step. Its first steps also read data and allocate memory."""
    steady = curve[_STARTING_STEPS:] or curve
    note(Timing(label, len(curve) * fmean(batch_size / one["dialogs_per_second"] for one in steady)))
    note(Timing(f"{label}: validation", curve[-1]["validation_seconds"]))


def memory_notice() -> Callable[[list[Point]], None]:
    """Warns once. The user doesn't see what a worker prints, so the news comes with the curve."""
    told = False

    def tell(curve: list[Point]) -> None:
        nonlocal told
        if not told and (told := any(OUT_OF_MEMORY in point for point in curve)):
            warn("a GPU ran out of memory, so each batch is now taken in smaller parts, which is slower")

    return tell


def _fit_through_failures(task: TrainingTask, storage: Storage) -> tuple[Result, Workers]:
    """Train, and restart after failures. Ray's own restarts repeat user errors and hang on a lost node."""
    workers = plan_workers(at_most=task.settings.batch_size)
    pickled, failures, reached = pickle.dumps(task.shared_by(for_ray_workers)), 0, 0.0
    while True:
        try:
            with _process_group(workers) as group:
                return _fit_once(Job(pickled, storage, workers.cpus), workers, group, task.criterion), workers
        except (TrainingFailedError, RayError) as error:
            causes = [
                *getattr(error, "worker_failures", {}).values(),
                getattr(error, "controller_failure", 0),
            ]
            _raise_users_error([*causes, getattr(error, "cause", 0)], str(error), storage)
            if any(isinstance(cause, WorkerGroupStartupTimeoutError) for cause in causes):
                say(f"waiting for Ray to place {counted(workers.count, 'worker')}")
            else:
                saved = max(
                    (one["step"] for one in _curve(storage) if f"val/{task.criterion}" in one), default=0
                )
                failures, reached = 1 + failures * (saved <= reached), max(saved, reached)
                _report_failure(error, failures, storage)
        workers = replan_workers(workers, at_most=task.settings.batch_size)


@contextmanager
def _process_group(workers: Workers) -> Iterator[TorchConfig]:
    with tempfile.TemporaryDirectory(prefix="viscoref-workers-") as folder:
        backend = "nccl" if workers.use_gpu else "gloo"
        yield TorchConfig(backend) if cluster_address() else LocalGroup(backend, store_file=f"{folder}/store")


def _fit_once(job: Job, workers: Workers, group: TorchConfig, criterion: str) -> Result:
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    os.environ.setdefault("RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S", _SECONDS_FOR_PLACEMENT)
    trainer = TorchTrainer(
        work,
        train_loop_config={"job": job},
        torch_config=group,
        scaling_config=ScalingConfig(
            num_workers=workers.count,
            use_gpu=workers.use_gpu,
            resources_per_worker={"CPU": workers.cpus, "GPU": int(workers.use_gpu)},
        ),
        run_config=RunConfig(
            name="checkpoints",
            storage_path=job.storage.path,
            storage_filesystem=job.storage.filesystem,
            checkpoint_config=CheckpointConfig(num_to_keep=1, checkpoint_score_attribute=f"val/{criterion}"),
            failure_config=FailureConfig(
                max_failures=0, controller_failure_limit=0, max_preemption_failures=0
            ),
        ),
    )
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        return trainer.fit()
    except SystemExit as error:
        # Ray Train answers Ctrl-C by exiting with 0, which DVC would take for success.
        raise KeyboardInterrupt from error
    finally:
        if current_thread() is main_thread():
            signal.signal(signal.SIGINT, on_interrupt)


def _raise_users_error(causes: list[object], text: str, storage: Storage) -> None:
    """Raise any cause that a restart can't fix: a user's error, no disk or memory, or a damaged list."""
    for cause in causes:
        if isinstance(cause, ViscorefError):
            raise cause from None
        if isinstance(cause, OSError) and cause.errno == ENOSPC:
            raise ResourceError(explain(cause)) from None
        if isinstance(cause, MemoryError) or "can't allocate memory" in str(cause):
            raise ResourceError(
                "a training worker ran out of memory; lower batch_size, or use a smaller encoder"
            ) from None
    # It is raised as the controller is made, so only its name comes back.
    if BadCheckpointList.__name__ in text or any(isinstance(cause, BadCheckpointList) for cause in causes):
        raise damaged("list", storage) from None


def _report_failure(error: Exception, failures: int, storage: Storage) -> None:
    (storage / "failure.log").write(str(error).encode(errors="replace"))
    cause = str(error).strip().splitlines()[-1][:200]
    if failures == _TRIES:
        raise ResourceError(
            f"training failed {_TRIES} times ({cause}); see {storage / 'failure.log'}. Another run goes on "
            "from the last checkpoint. If a worker was killed for lack of memory, lower batch_size"
        ) from error
    warn(f"a training worker failed ({cause}); training goes on from the last checkpoint")


def _curve(storage: Storage) -> list[Point]:
    try:
        return list(json.loads((storage / CURVE_FILE).read() or b"[]"))
    except ValueError:
        return []  # cut short by a crash; the next worker writes it anew


@contextmanager
def _watching(storage: Storage, watch: Callable[[list[Point]], None]) -> Iterator[None]:
    stop = Event()

    def look() -> None:
        while not stop.wait(_POLL_SECONDS):
            with suppress(ResourceError):  # the workers report a lasting storage failure
                if curve := _curve(storage):
                    watch(curve)

    thread = Thread(target=look, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
