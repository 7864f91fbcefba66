"""A pool of Ray actors that keeps working when an actor or its node dies.

With Ray's own restarts, a dead node's tasks would wait for a new node, which may never come.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from viscoref.core.errors import ResourceError, ViscorefError
from viscoref.core.progress import say, warn
from viscoref.pipelines.runtime.cluster import Workers, replan_workers

Job = TypeVar("Job")
_TRIES = 3
_POLL_SECONDS = 20


def map_on_actors(
    actor_class: type,
    arguments: Sequence[Any],
    workers: Workers,
    jobs: Sequence[Job],
    load: Callable[[Job], Any],
) -> Iterator[Any]:
    """Yield `actor_class(*arguments).work(load(job))` for each job, in the order in which they finish."""
    remote: Any = ray.remote(num_cpus=workers.cpus, num_gpus=int(workers.use_gpu))(actor_class)
    waiting, idle, deaths = deque(range(len(jobs))), list[Any](), Counter[int | None]()
    busy: dict[Any, tuple[Any, int | None]] = {}  # by call: its actor, and its job unless it is starting

    def start() -> None:
        actor = remote.remote(*arguments)
        busy[actor.__ray_ready__.remote()] = actor, None

    def hand_out() -> None:
        while idle and waiting:
            actor, number = idle.pop(), waiting.popleft()
            busy[actor.work.remote(load(jobs[number]))] = actor, number

    def is_working() -> bool:
        return any(number is not None for _, number in busy.values())

    try:
        for _ in range(workers.count):
            start()
        while waiting or is_working():
            ended, _ = ray.wait(list(busy), timeout=_POLL_SECONDS)
            if not ended:
                if not is_working():
                    replan_workers(workers)  # fails if no node is left for one
                    say("waiting for Ray to start a worker")
                continue
            actor, number = busy.pop(ended[0])
            try:
                result = ray.get(ended[0])
            except RayTaskError as error:
                idle.append(actor)
                if isinstance(error.cause, ViscorefError | OSError):
                    raise error.cause from None
                raise
            except RayError as error:
                ray.kill(actor)
                deaths[number] += 1
                if deaths[number] >= _TRIES * (workers.count if number is None else 1):
                    raise _kept_dying(error) from error
                warn(f"a worker died ({type(error).__name__}); another takes its shard")
                waiting.extendleft([] if number is None else [number])
                start()
                hand_out()
                continue
            idle.append(actor)
            hand_out()
            if number is not None:
                deaths[None] = 0
                yield result
    finally:
        for actor in (*idle, *(actor for actor, _ in busy.values())):
            ray.kill(actor)


def _kept_dying(error: RayError) -> ResourceError:
    return ResourceError(
        f"workers kept dying ({str(error).strip().splitlines()[-1][:200]}), which is most often for lack of "
        "memory; lower VISCOREF_WORKERS and run again, which keeps the finished shards"
    )
