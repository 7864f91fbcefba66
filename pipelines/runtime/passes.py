"""Passes of a trained model over items, in shards that are written whole and not made twice.

The model is held by Ray actors where there is a cluster, a GPU or a number of workers. On a plain machine it
is held by this process, whose threads use the same cores without the time that actors take to start.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from viscoref.core.files import folder_digest, value_digest
from viscoref.core.own_code import (
    allow_code,
    check_allowed,
    code_root,
    own_code_digest,
    own_code_paths,
    search_also,
)
from viscoref.core.progress import progress, say, warn
from viscoref.core.resources import asks_for_actors, uses_local_gpus
from viscoref.core.settings import is_import_path
from viscoref.pipelines.runtime.addresses import Address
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


@dataclass(frozen=True)
class Pass(Generic[Held]):
    # Takes the loaded model and a shard's items, and gives a result for each. It is pickled.
    step: Callable[[Held, list[Any]], Sequence[Any]]
    items: Sequence[Any]
    result_type: Any  # by which a result is stored as JSON
    # It doesn't depend on the workers, so that the batches and their rounding are the same everywhere.
    shard_size: int
    # What `step` gets for an item. The driver calls it as a shard is handed out, so large inputs belong here.
    sent: Callable[[Any], Any] = lambda item: item


class _Shard(NamedTuple):
    name: str  # of its pass
    first: int

    @property
    def file(self) -> str:
        return f"{self.name}-{self.first:07}.json"


class _Job(NamedTuple):
    shard: _Shard
    step: Callable[[Any, list[Any]], Sequence[Any]]
    items: list[Any]


def run_passes(
    model: SavedModel[Held], passes: Mapping[str, Pass[Held]], finished: Storage
) -> dict[str, list[Any]]:
    """Return each pass's results in the order of its items.

    This model's shards in `finished` are reused, so that place must belong to these items and our code.
    """
    finished /= model.digest[:16]
    shards = [
        _Shard(name, first)
        for name, one in passes.items()
        for first in range(0, len(one.items), one.shard_size)
    ]
    forms: dict[str, TypeAdapter[list[Any]]] = {
        name: TypeAdapter(list[one.result_type])  # type: ignore[name-defined]
        for name, one in passes.items()
    }
    results = _kept(shards, forms, finished)

    def job(shard: _Shard) -> _Job:
        one = passes[shard.name]
        return _Job(
            shard, one.step, list(map(one.sent, one.items[shard.first : shard.first + one.shard_size]))
        )

    if waiting := [shard for shard in shards if shard not in results]:
        with progress("shards", len(shards)) as update, closing(_done(model, waiting, job)) as done:
            for shard, found in done:
                content = forms[shard.name].dump_json(list(found))
                (finished / shard.file).write(content)
                # Read back, so that a run that was stopped and one that wasn't see the same values.
                results[shard] = forms[shard.name].validate_json(content)
                update(len(results), shard.name)
    return {
        name: [one for shard in shards if shard.name == name for one in results[shard]] for name in passes
    }


def _kept(
    shards: list[_Shard], forms: Mapping[str, TypeAdapter[list[Any]]], finished: Storage
) -> dict[_Shard, list[Any]]:
    stored, results = finished.sizes(), {}
    for shard in (one for one in shards if one.file in stored):
        try:
            results[shard] = forms[shard.name].validate_json((finished / shard.file).read() or b"")
        except ValidationError:
            warn(f"{finished / shard.file} is damaged; that shard is made again")
    if results:
        say(f"{len(results):,} of {len(shards):,} shards are kept from a stopped run")
    return results


def _done(
    model: SavedModel[Any], shards: list[_Shard], job: Callable[[_Shard], _Job]
) -> Generator[tuple[_Shard, Sequence[Any]], None, None]:
    if not (asks_for_actors() or uses_local_gpus()):
        held = model.load(model.folder, **model.folders)
        yield from ((shard, step(held, items)) for shard, step, items in map(job, shards))
        return

    from viscoref.pipelines.runtime.actor_pool import map_on_actors
    from viscoref.pipelines.runtime.cluster import plan_workers, ray_cluster

    with ray_cluster():
        workers = plan_workers(at_most=len(shards))
        yield from map_on_actors(ModelActor, actor_arguments(model), workers, shards, job)


def actor_arguments(model: SavedModel[Any]) -> tuple[Any, ...]:
    """Those of a `HoldingActor`, after uploading what other nodes need."""
    from viscoref.pipelines.runtime.cluster import for_ray_workers

    if is_import_path(model.system):
        check_allowed(model.system, model.folder)  # here, because an actor can't see params.yaml
    folders = {name: for_ray_workers(path) for name, path in model.folders.items()}
    code = list(map(for_ray_workers, own_code_paths(model.system, code_root())))
    return model.load, for_ray_workers(model.folder), folders, model.system, code


@dataclass
class HoldingActor:
    load: Callable[..., Any]
    folder: Address
    folders: Mapping[str, Address]
    system: str
    own_code: Sequence[Address]

    @cached_property
    def held(self) -> Any:
        from viscoref.pipelines.runtime.cluster import keep_to_the_given_device

        keep_to_the_given_device()
        if is_import_path(self.system):
            allow_code(self.system)
        for module in self.own_code:
            search_also(module.local.parent)
        return self.load(self.folder.local, **{name: one.local for name, one in self.folders.items()})


class ModelActor(HoldingActor):
    def work(self, job: _Job) -> tuple[_Shard, Sequence[Any]]:
        return job.shard, job.step(self.held, job.items)
