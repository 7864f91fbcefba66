"""Jobs for a trained model: a function of it and of some items, whose results are stored in shards.

Ray's actors hold the model where there is a cluster, a GPU or a number of workers. On a plain machine this
process does, whose threads use the same cores without the time that actors take to start.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from viscoref.core.files import folder_digest, value_digest
from viscoref.core.own_code import (
    allow_code,
    check_allowed,
    code_root,
    own_code_digest,
    own_code_paths,
    search_also,
)
from viscoref.core.resources import asks_for_actors, uses_local_gpus
from viscoref.core.settings import is_import_path
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.steps import Executor, ThisProcess, run_step
from viscoref.pipelines.runtime.storage import Storage

Held = TypeVar("Held")


@dataclass(frozen=True)
class SavedModel(Generic[Held]):
    folder: Path
    system: str
    # Takes the folder, and `folders` as keywords, at the paths that they have where it runs. It is pickled.
    load: Callable[..., Held]
    folders: Mapping[str, Path] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """Of its weights and other files, and of a researcher's own code, which may change without them."""
        digests = map(folder_digest, (self.folder, *self.folders.values()))
        return value_digest(list(digests), own_code_digest(self.system, code_root()))

    def loader(self, executor: Executor) -> Callable[[], Held]:
        """What loads it in one of the executor's workers."""
        if isinstance(executor, ThisProcess):
            return partial(self.load, self.folder, **self.folders)
        if is_import_path(self.system):
            check_allowed(self.system, self.folder)  # here, because a worker can't see params.yaml
        folders = {name: executor.share(path) for name, path in self.folders.items()}
        code = list(map(executor.share, own_code_paths(self.system, code_root())))
        return partial(self._load_in_worker, executor.share(self.folder), folders, code)

    def _load_in_worker(self, folder: Address, folders: Mapping[str, Address], code: list[Address]) -> Held:
        if is_import_path(self.system):
            allow_code(self.system)
        for module in code:
            search_also(module.local.parent)
        return self.load(folder.local, **{name: one.local for name, one in folders.items()})


@dataclass
class WithModel:
    """The base of a step that loads a model once."""

    load: Callable[[], Any]

    @cached_property
    def model(self) -> Any:
        return self.load()


@dataclass(frozen=True)
class Job(Generic[Held]):
    # Takes the loaded model and a shard's items, and gives a result for each. It is pickled.
    work: Callable[[Held, list[Any]], Sequence[Any]]
    items: Sequence[Any]
    result_type: Any  # by which a result is stored as JSON
    # It doesn't depend on the workers, so that the batches and their rounding are the same everywhere.
    shard_size: int
    # What `work` gets for an item. The driver calls it as a shard is handed out, so large inputs belong here.
    sent: Callable[[Any], Any] = lambda item: item


class RunJob(WithModel):
    def __call__(self, shard: tuple[str, Job[Any]], output: Path) -> Counter[str]:
        name, part = shard
        results = list(part.work(self.model, list(part.items)))
        (output / name).write_bytes(_list_of(part.result_type).dump_json(results))
        return Counter()


def run_jobs(model: SavedModel[Held], jobs: Mapping[str, Job[Held]], kept: Storage) -> dict[str, list[Any]]:
    """Return each job's results in the order of its items.

    This model's shards in `kept` are reused, so that place must belong to these items and our code.
    """
    shards = {
        f"{name}-{first:07}": (name, first)
        for name, job in jobs.items()
        for first in range(0, len(job.items), job.shard_size)
    }

    def part_of_a_job(shard: str) -> tuple[str, Job[Held]]:
        name, first = shards[shard]
        job = jobs[name]
        items = list(map(job.sent, job.items[first : first + job.shard_size]))
        return shard, Job(job.work, items, job.result_type, job.shard_size)

    finished, results = FinishedShards(kept / model.digest[:16]), {name: list[Any]() for name in jobs}
    with _executor() as executor, tempfile.TemporaryDirectory() as folder:
        step = RunJob(model.loader(executor))
        run_step(step, {one: one for one in shards}, finished, executor, Path(folder), part_of_a_job)
        for shard, (name, _) in shards.items():
            results[name] += _list_of(jobs[name].result_type).validate_json(Path(folder, shard).read_bytes())
    return results


def _list_of(result_type: Any) -> TypeAdapter[list[Any]]:
    return TypeAdapter(list[result_type])


def _executor() -> AbstractContextManager[Executor]:
    if not (asks_for_actors() or uses_local_gpus()):
        return nullcontext(ThisProcess())
    from viscoref.pipelines.runtime.actors import actors

    return actors()
