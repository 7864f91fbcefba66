"""Beam as an executor. Only descriptors travel; the workers store their shards themselves.

Beam itself is imported only when there is work for it, so that worker processes start quickly.
"""

import gc
import os
import shlex
import socket
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from viscoref.core.errors import SettingsError
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.steps import NamedShards, Step
from viscoref.pipelines.runtime.storage import shared_storage

# A shard makes millions of short-lived objects, which Python's default would search for cycles far too often.
_COLLECTION_THRESHOLDS = (50_000, 3, 3)


@dataclass(frozen=True)
class Beam:
    processes: int = 1  # the most that the default runner uses; they take the shards in order

    def share(self, path: Path) -> Address:
        """The default runner's workers are local, and need no upload."""
        return Address.shared(path, shared_storage() if beam_flags() else None, _this_process)

    def run(self, step: Step[Any], shards: NamedShards, count: int, finished: FinishedShards) -> None:
        from viscoref.pipelines.runtime.beam_pipeline import run_pipeline

        make = partial(_make, step, finished)
        run_pipeline(type(step).__name__, make, list(shards), beam_flags(), min(self.processes, count))


def beam_flags() -> list[str]:
    try:
        return shlex.split(os.environ.get("VISCOREF_BEAM_OPTIONS", ""))
    except ValueError as error:
        raise SettingsError(f"VISCOREF_BEAM_OPTIONS can't be split ({error}); fix its quotes") from error


def _make(step: Step[Any], finished: FinishedShards, named_shard: tuple[str, Any]) -> None:
    name, shard = named_shard
    before = gc.get_threshold()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    try:
        finished.make(name, partial(step, shard))
    finally:
        gc.set_threshold(*before)


def _this_process() -> str:
    return f"{socket.gethostname()}/{os.getpid()}/{psutil.Process().create_time()}"
