"""Running a step over shards on Ray's actors, for a step whose model can use their GPUs."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from viscoref.core.progress import progress
from viscoref.pipelines.runtime.actor_pool import map_on_actors
from viscoref.pipelines.runtime.beam import Shard, ShardMaker, Step
from viscoref.pipelines.runtime.cluster import has_gpu, plan_workers
from viscoref.pipelines.runtime.finished_shards import FinishedShards


class StepActor:
    def __init__(self, make: ShardMaker) -> None:
        self._make = make

    def work(self, named_shard: tuple[str, Any]) -> None:
        self._make.step.has_gpu = has_gpu()
        self._make(named_shard)


def run_step_on_actors(
    step: Step[Shard], shards: Mapping[str, Shard], finished: FinishedShards, output: Path
) -> Counter[str]:
    """As `run_step`, within `ray_cluster()`."""
    if waiting := finished.unfinished(shards):
        workers, make = plan_workers(at_most=len(waiting)), ShardMaker(step, finished)
        ended = map_on_actors(StepActor, [make], workers, waiting, lambda name: (name, shards[name]))
        with progress("shards", len(waiting)) as update:
            for done, _ in enumerate(ended, 1):
                update(done, "")
    return finished.gather(shards, output)
