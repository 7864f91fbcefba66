"""What each Ray Train worker runs.

Ray's controller imports this module too. So the loop is imported, and the task unpickled, only in a worker,
which saves the controller the seconds and memory that transformers takes.
"""

import json
import os
import pickle
import tempfile
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from errno import ENOSPC
from pathlib import Path

import ray.train
import torch
from ray.train.torch import get_device
from safetensors import SafetensorError

from viscoref.core.errors import InputError, ResourceError
from viscoref.pipelines.runtime.cluster import has_gpu
from viscoref.pipelines.runtime.storage import Storage

# The first worker reports its progress to the driver through this file, beside the checkpoints.
CURVE_FILE = "curve.json"


@dataclass(frozen=True)
class Job:
    pickled_task: bytes
    storage: Storage
    threads: int


def work(config: dict[str, Job]) -> None:
    from viscoref.pipelines.training.loop import Learner, Point
    from viscoref.pipelines.training.task import Rank

    job, context = config["job"], ray.train.get_context()
    torch.set_num_threads(job.threads)
    rank = Rank(context.get_world_rank(), context.get_world_size())
    learner = Learner(
        pickle.loads(job.pickled_task), rank, get_device() if has_gpu() else torch.device("cpu")
    )

    def on_point() -> None:
        is_last = learner.step == learner.task.settings.steps
        if rank.index == 0:
            # Each write has the whole curve, so only the last one has to succeed.
            with nullcontext() if is_last else suppress(ResourceError):
                (job.storage / CURVE_FILE).write(json.dumps(learner.curve).encode())

    def on_validation(point: Point) -> None:
        if rank.index:
            ray.train.report(point)
            return
        with tempfile.TemporaryDirectory(dir=job.storage.folder) as folder:
            try:
                learner.save(Path(folder))
                ray.train.report(point, ray.train.Checkpoint.from_directory(folder))
            except (OSError, SafetensorError) as error:
                if os.strerror(ENOSPC) not in str(error):
                    raise  # it may be temporary, so the driver tries again
                raise ResourceError(
                    f"the checkpoint of step {learner.step:,} can't be saved in {folder}: "
                    f"{os.strerror(ENOSPC)}; free some and run again, which goes on from the one before"
                ) from error

    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            try:
                learner.restore(Path(folder))
            except InputError as error:
                raise damaged(checkpoint.path, job.storage) from error
        on_point()
    learner.fit(on_point, on_validation)


def damaged(checkpoint: str, storage: Storage) -> InputError:
    return InputError(
        f"the checkpoint {checkpoint} is damaged; remove {storage} to start that training again"
    )
