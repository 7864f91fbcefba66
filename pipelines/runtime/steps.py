"""The one way to spread work: a step, its shards, a store of the finished ones, and an executor.

The executors are this process, Beam (beam.py) and Ray's actors (actors.py). They give the same files.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from viscoref.core.progress import progress
from viscoref.core.rehearsing import is_rehearsal
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.timed_step import TimedStep, note_times

Shard = TypeVar("Shard")
# Writes a shard's files under the folder, and gives its counts. It is pickled, and knows nothing of where it
# runs. What is too large to send, such as a model, it loads in a cached property.
Step = Callable[[Shard, Path], Counter[str]]
NamedShards = Iterable[tuple[str, Any]]


class Executor(Protocol):
    def share(self, path: Path) -> Address:
        """An address at which the workers can read this file or folder."""

    def run(self, step: Step[Any], shards: NamedShards, count: int, finished: FinishedShards) -> None:
        """Put each of the `count` shards into `finished`."""


class ThisProcess:
    def share(self, path: Path) -> Address:
        return Address(path.absolute())

    def run(self, step: Step[Any], shards: NamedShards, count: int, finished: FinishedShards) -> None:
        with progress("shards", count) as update:
            for done, (name, shard) in enumerate(shards, 1):
                finished.make(name, partial(step, shard))
                update(done, "")


def run_step(
    step: Step[Any],
    shards: Mapping[str, Shard],
    finished: FinishedShards,
    executor: Executor,
    output: Path,
    sent: Callable[[Shard], Any] = lambda shard: shard,
) -> Counter[str]:
    """Make the shards that `finished` lacks, gather all their files in `output`, and add their counts up.

    `sent` gives what the step gets. It is called as a shard is handed out, so large inputs belong there.
    """
    if waiting := finished.unfinished(shards):
        named: NamedShards = ((name, sent(shards[name])) for name in waiting)
        if is_rehearsal():
            step, named = TimedStep(step), ((pair[0], pair) for pair in named)
        executor.run(step, named, len(waiting), finished)
    counts = finished.gather(shards, output)
    note_times(counts)
    return counts
