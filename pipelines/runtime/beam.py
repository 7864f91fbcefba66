"""Running a step over shards with Beam. Only descriptors travel; the data stays in storage.

Beam itself is imported only when there is work for it, so that worker processes start quickly.
"""

import gc
import os
import shlex
import socket
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import psutil

from viscoref.core.errors import SettingsError
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.storage import shared_storage

Shard = TypeVar("Shard")
# A shard makes millions of short-lived objects, which Python's default would search for cycles far too often.
_COLLECTION_THRESHOLDS = (50_000, 3, 3)


class Step(Generic[Shard]):
    """Work on one shard, which knows nothing of where it runs."""

    has_gpu = False  # true in a worker that was given one

    def setup(self) -> None:
        """Load what is too large to be sent to each worker."""

    def process(self, shard: Shard, output: Path) -> Counter[str]:
        """Write the shard's part of the stage's output under `output`, and give its counts."""
        raise NotImplementedError


@dataclass
class ShardMaker:
    """What a worker is sent. It sets the step up at its first shard."""

    step: Step[Any]
    finished: FinishedShards
    is_set_up: bool = False

    def __call__(self, named_shard: tuple[str, Any]) -> None:
        name, shard = named_shard
        if not self.is_set_up:
            self.step.setup()
            self.is_set_up = True
        before = gc.get_threshold()
        gc.set_threshold(*_COLLECTION_THRESHOLDS)
        try:
            self.finished.make(name, lambda output: self.step.process(shard, output))
        finally:
            gc.set_threshold(*before)


def run_step(
    step: Step[Shard], shards: Mapping[str, Shard], finished: FinishedShards, output: Path, processes: int = 1
) -> Counter[str]:
    """Process the shards that `finished` lacks, gather all in `output`, and return the summed counts.

    The default runner uses up to `processes` processes, which take the shards in the order given.
    """
    if waiting := [(name, shards[name]) for name in finished.unfinished(shards)]:
        from viscoref.pipelines.runtime.beam_pipeline import run_pipeline

        make = ShardMaker(step, finished)
        run_pipeline(type(step).__name__, make, waiting, beam_flags(), min(processes, len(waiting)))
    return finished.gather(shards, output)


def for_beam_workers(path: Path) -> Address:
    """An address that Beam's workers can read. The default runner's are local, and need no upload."""
    return Address.shared(path, shared_storage() if beam_flags() else None, _this_process)


def beam_flags() -> list[str]:
    try:
        return shlex.split(os.environ.get("VISCOREF_BEAM_OPTIONS", ""))
    except ValueError as error:
        raise SettingsError(f"VISCOREF_BEAM_OPTIONS can't be split ({error}); fix its quotes") from error


def _this_process() -> str:
    return f"{socket.gethostname()}/{os.getpid()}/{psutil.Process().create_time()}"
