"""Running the loop on data-parallel Ray Train workers, with checkpoints."""

import logging
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

import ray.train
from ray.train import CheckpointConfig, FailureConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer

from viscoref._errors import InputError, ResourceError
from viscoref._files import read_json, whole_file
from viscoref.pipelines.cluster import Origin, Workers, plan_workers, ray_cluster
from viscoref.pipelines.training.loop import MODEL_FOLDER, Point
from viscoref.pipelines.training.task import TrainingTask
from viscoref.pipelines.training.worker import CURVE_FILE, ERROR_FILE, Job, work

_RESTARTS = 2
_SECONDS_BETWEEN_LOOKS = 2


@dataclass(frozen=True)
class Fitted:
    best: Point
    curve: list[Point]
    workers: Workers


def fit(task: TrainingTask, storage: Path, output: Path, watch: Callable[[list[Point]], None]) -> Fitted:
    """Go on from the last checkpoint in `storage`, if any, and copy the best model to `output`."""
    criterion = f"val/{task.criterion}"
    (storage / ERROR_FILE).unlink(missing_ok=True)
    with ray_cluster(), _watching(storage / CURVE_FILE, watch):
        logging.getLogger("ray.train").setLevel(logging.CRITICAL)
        workers = plan_workers(at_most=task.settings.batch_size)
        trainer = TorchTrainer(
            work,
            train_loop_config={"job": Job(pickle.dumps(task), storage, Origin(), workers.cpus)},
            scaling_config=ScalingConfig(
                num_workers=workers.count,
                use_gpu=workers.use_gpu,
                resources_per_worker={"CPU": workers.cpus, "GPU": int(workers.use_gpu)},
            ),
            run_config=RunConfig(
                name="checkpoints",
                storage_path=str(storage),
                checkpoint_config=CheckpointConfig(num_to_keep=1, checkpoint_score_attribute=criterion),
                failure_config=FailureConfig(max_failures=_RESTARTS),
            ),
        )
        try:
            result = trainer.fit()
        except ray.train.TrainingFailedError as error:
            _raise_reported(storage)
            with whole_file(storage / "failure.log") as draft:
                draft.write_text(str(error))
            raise ResourceError(
                f"training failed {_RESTARTS + 1} times ({str(error).strip().splitlines()[-1]}); see "
                f"{storage / 'failure.log'}. Another run goes on from the last checkpoint"
            ) from error
        except SystemExit as error:
            # Ray Train answers Ctrl-C by exiting with 0, which DVC would take for success.
            raise KeyboardInterrupt from error
    _raise_reported(storage)
    checkpoint, best = max(result.best_checkpoints or [], key=lambda kept: kept[1][criterion])
    shutil.copytree(Path(checkpoint.path, MODEL_FOLDER), output, dirs_exist_ok=True)
    return Fitted(best, read_json(storage / CURVE_FILE), workers)


def _raise_reported(storage: Path) -> None:
    if (storage / ERROR_FILE).exists():
        raise InputError((storage / ERROR_FILE).read_text(encoding="utf-8"))


@contextmanager
def _watching(path: Path, watch: Callable[[list[Point]], None]) -> Iterator[None]:
    stop = Event()

    def look() -> None:
        while not stop.wait(_SECONDS_BETWEEN_LOOKS):
            if path.exists():
                watch(read_json(path))

    thread = Thread(target=look, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
