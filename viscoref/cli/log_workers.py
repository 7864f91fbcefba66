"""Spreading a log's dialogs over Ray actors, each of which holds the model. The results keep their order."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from viscoref.api.logs import LogEntry
from viscoref.core.errors import DIALOG_WARNINGS
from viscoref.core.model_info import read_any_info
from viscoref.core.resources import cluster_address
from viscoref.dialogs.dialog import Dialog, turns_of
from viscoref.pipelines.runtime.actors import actors, map_on_actors
from viscoref.pipelines.runtime.cluster import plan_workers
from viscoref.pipelines.runtime.jobs import SavedModel, WithModel
from viscoref.resolving.pictures import portable_picture
from viscoref.resolving.results import LogResult

_DIALOGS_IN_SHARD = 256
_PICTURES_IN_SHARD = 4


class _LogResults(WithModel):
    def __call__(self, entries: list[LogEntry]) -> tuple[list[LogResult[Any]], list[str]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", DIALOG_WARNINGS)
            results = list(self.model._log_results(entries))
        return results, [str(one.message) for one in caught]


def results_on_actors(
    load: Callable[[Path], Any], folder: Path, entries: Iterator[LogEntry], count: int
) -> Iterator[LogResult[Any]]:
    """Yield the result of each of the `count` entries. `load` makes a Resolver or a Ranker from a folder."""
    if not count:
        return
    with actors() as executor:
        work = _LogResults(SavedModel(folder, read_any_info(folder).settings.system, load).loader(executor))
        workers = plan_workers(at_most=count)
        size, wanted = min(_DIALOGS_IN_SHARD, -(-count // workers.count)), islice(entries, count)
        shards = enumerate(iter(lambda: _next_entries(wanted, size), []))
        early, due = {}, 0
        for number, found in map_on_actors(work, shards, workers, "LogResults"):
            early[number] = found
            while due in early:
                results, messages = early.pop(due)
                for message in messages:
                    warnings.warn(message, stacklevel=1)
                yield from results
                due += 1


def _next_entries(entries: Iterator[LogEntry], size: int) -> list[LogEntry]:
    taken, pictures = list[LogEntry](), 0
    for entry in entries:
        if isinstance(entry.dialog, Dialog) and entry.dialog.picture is not None:
            pictures += 1
            # Another machine may not see the picture's file.
            entry = replace(entry, dialog=_with_pictures_read(entry.dialog)) if cluster_address() else entry
        taken.append(entry)
        if len(taken) == size or pictures == _PICTURES_IN_SHARD:
            break
    return taken


def _with_pictures_read(dialog: Dialog) -> Dialog:
    portable = cache(portable_picture)  # a table may name its picture in every row
    turns = [replace(one, pictures=tuple(map(portable, one.pictures))) for one in turns_of(dialog)]
    return Dialog(turns, options=dialog.options)
