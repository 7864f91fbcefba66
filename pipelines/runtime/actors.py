"""Ray's actors as an executor. It keeps working when an actor or its node dies.

The actors send their files back, so they need no storage. Ray's own restarts are not used, because a dead
node's tasks would wait for a new node, which may never come.
"""

import tempfile
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from viscoref.core.errors import ResourceError, ViscorefError
from viscoref.core.progress import progress, say, warn
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.cluster import (
    Workers,
    for_ray_workers,
    keep_to_the_given_device,
    plan_workers,
    ray_cluster,
    replan_workers,
)
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.steps import NamedShards, Step
from viscoref.pipelines.runtime.storage import Storage

Name = TypeVar("Name")
Result = TypeVar("Result")
# An actor's next shard travels while it works on this one.
_SHARDS_IN_FLIGHT = 2
_TRIES = 3
_POLL_SECONDS = 20


class Actors:
    def share(self, path: Path) -> Address:
        return for_ray_workers(path)

    def run(self, step: Step[Any], shards: NamedShards, count: int, finished: FinishedShards) -> None:
        made = map_on_actors(partial(_files_of, step), shards, plan_workers(count), type(step).__name__)
        with progress("shards", count) as update, closing(made):
            for done, (name, (files, counts)) in enumerate(made, 1):
                finished.add(name, files, counts)
                update(done, "")


@contextmanager
def actors() -> Iterator[Actors]:
    with ray_cluster():
        yield Actors()


def _files_of(step: Step[Any], shard: Any) -> tuple[dict[str, bytes], Counter[str]]:
    with tempfile.TemporaryDirectory() as folder:
        counts = step(shard, Path(folder))
        return {file: Path(folder, file).read_bytes() for file in Storage.at(folder).sizes()}, counts


class _Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def work(self, shard: Any) -> Any:
        keep_to_the_given_device()
        return self._work(shard)


def map_on_actors(
    work: Callable[[Any], Result], shards: Iterable[tuple[Name, Any]], workers: Workers, title: str
) -> Generator[tuple[Name, Result], None, None]:
    """Yield each shard's name and result as it is finished. `title` names the busy processes."""
    remote: Any = ray.remote(num_cpus=workers.cpus, num_gpus=int(workers.use_gpu))(_Worker)
    unread, waiting, deaths = iter(shards), deque[tuple[Name, Any]](), Counter[Name | None]()
    starting: dict[Any, Any] = {}  # by actor: the call that ends once it has started
    flying: dict[Any, deque[tuple[Any, tuple[Name, Any]]]] = {}  # by actor: its calls and their shards

    def start() -> None:
        actor = remote.remote(work)
        starting[actor] = actor.__ray_ready__.remote()

    def hand_out() -> None:
        while True:
            waiting.extend(islice(unread, max(len(starting) + 1 - len(waiting), 0)))
            actor = min(flying, key=lambda one: len(flying[one]), default=None)
            if not waiting or actor is None or len(flying[actor]) == _SHARDS_IN_FLIGHT:
                return
            if flying[actor] and len(waiting) <= len(starting):
                return  # the last shards are for the actors that are starting
            named = waiting.popleft()
            flying[actor].append((actor.work.options(name=title).remote(named[1]), named))

    def replace(actor: Any, error: RayError) -> None:
        ray.kill(actor)
        starting.pop(actor, None)
        lost = [named for _, named in flying.pop(actor, ())]
        blamed = lost[0][0] if lost else None
        deaths[blamed] += 1
        if deaths[blamed] >= _TRIES * (1 if lost else workers.count):
            raise _kept_dying(error) from error
        warn(f"a worker died ({type(error).__name__}); another takes its shards")
        waiting.extendleft(reversed(lost))
        start()

    try:
        for _ in range(workers.count):
            start()
        hand_out()
        while waiting or any(flying.values()):
            due = {call: actor for actor, call in starting.items()}
            due |= {calls[0][0]: actor for actor, calls in flying.items() if calls}
            ended, _ = ray.wait(list(due), timeout=_POLL_SECONDS)
            if not ended:
                if not any(flying.values()):
                    replan_workers(workers)  # fails if no node is left for one
                    say("waiting for Ray to start a worker")
                continue
            actor, finished = due[ended[0]], []
            try:
                result = ray.get(ended[0])
            except RayTaskError as error:
                if isinstance(error.cause, ViscorefError | OSError):
                    raise error.cause from None
                raise
            except RayError as error:
                replace(actor, error)
            else:
                if starting.pop(actor, None):
                    flying[actor] = deque()
                else:
                    _, (name, _) = flying[actor].popleft()
                    finished, deaths[None] = [(name, result)], 0
            hand_out()  # first, so that the actors work while the caller does
            yield from finished
    finally:
        for actor in (*starting, *flying):
            ray.kill(actor)


def _kept_dying(error: RayError) -> ResourceError:
    return ResourceError(
        f"workers kept dying ({str(error).strip().splitlines()[-1][:200]}), which is most often for lack of "
        "memory; lower VISCOREF_WORKERS and run again, which keeps the finished shards"
    )
