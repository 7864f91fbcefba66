"""What each Ray Train worker runs.

Ray's controller imports this module too. So the loop is imported, and the task unpickled, only in a worker,
which saves the controller the seconds and memory that transformers takes.
"""

import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ray.train
import torch
from ray.train.torch import get_device

from viscoref._errors import ViscorefError
from viscoref._files import whole_file, write_json
from viscoref.pipelines.cluster import Origin

# The workers tell the driver how it goes through these two files, beside the checkpoints.
CURVE_FILE, ERROR_FILE = "curve.json", "error.txt"


@dataclass(frozen=True)
class Job:
    pickled_task: bytes
    storage: Path
    origin: Origin
    threads: int


def work(config: dict[str, Job]) -> None:
    from viscoref.pipelines.training.loop import Learner, Point
    from viscoref.pipelines.training.task import Rank

    job, context = config["job"], ray.train.get_context()
    job.origin.adopt()
    torch.set_num_threads(job.threads)
    rank = Rank(context.get_world_rank(), context.get_world_size())
    if (job.storage / ERROR_FILE).exists():
        return  # a restart can't mend a user's error

    def on_point() -> None:
        if rank.index == 0:
            write_json(job.storage / CURVE_FILE, learner.curve)

    def on_validation(point: Point) -> None:
        with tempfile.TemporaryDirectory(dir=job.storage) as folder:
            if rank.index == 0:
                learner.save(Path(folder))
            ray.train.report(point, ray.train.Checkpoint.from_directory(folder) if rank.index == 0 else None)

    try:
        learner = Learner(pickle.loads(job.pickled_task), rank, get_device())
        if checkpoint := ray.train.get_checkpoint():
            learner.restore(Path(checkpoint.path))
        learner.fit(on_point, on_validation)
    except ViscorefError as error:
        with whole_file(job.storage / ERROR_FILE) as draft:
            draft.write_text(str(error), encoding="utf-8")
        raise
