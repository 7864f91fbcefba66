"""Timing a step's shards for a rehearsal, apart from the starting of workers and the loading of models."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from viscoref.core.rehearsing import Timing, note

# Times travel among a shard's counts, which every executor brings back from any machine.
_MILLISECONDS, _WORKERS = "timed/milliseconds/", "timed/workers"


@dataclass
class TimedStep:
    """A worker makes its first shard of each kind twice, and the first time counts as starting up."""

    step: Callable[[Any, Path], Counter[str]]
    _kinds: set[str] = field(default_factory=set)

    def __call__(self, named: tuple[str, Any], output: Path) -> Counter[str]:
        name, shard = named
        kind, is_new_worker = name.rstrip("0123456789-"), not self._kinds
        if is_repeated := kind not in self._kinds:
            self._kinds.add(kind)
            with tempfile.TemporaryDirectory() as folder:
                self.step(shard, Path(folder))
        started = time.perf_counter()
        counts = self.step(shard, output)
        milliseconds = round(1000 * (time.perf_counter() - started))
        counts[_MILLISECONDS + kind] = milliseconds
        counts[f"{_MILLISECONDS}repeated"] = milliseconds * is_repeated
        counts[_WORKERS] = int(is_new_worker)
        return counts


def note_times(counts: Counter[str]) -> None:
    """Take what a `TimedStep` has added out of its shards' summed counts."""
    workers = counts.pop(_WORKERS, 1)
    for name in [one for one in counts if one.startswith(_MILLISECONDS)]:
        part, seconds = name.removeprefix(_MILLISECONDS), counts.pop(name) / 1000 / workers
        note(Timing(part, seconds, max_growth=0) if part == "repeated" else Timing(part, seconds))
