"""Spreading a log's dialogs over Ray actors, each of which holds the model. The results keep their order."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from viscoref.api.logs import LogEntry
from viscoref.core.errors import DIALOG_WARNINGS, InputError
from viscoref.core.model_info import read_any_info
from viscoref.core.resources import cluster_address
from viscoref.dialogs.dialog import Dialog
from viscoref.pipelines.runtime.actor_pool import map_on_actors
from viscoref.pipelines.runtime.cluster import (
    plan_workers,
    ray_cluster,
)
from viscoref.pipelines.runtime.passes import HoldingActor, SavedModel, actor_arguments
from viscoref.resolving.pictures import portable_picture
from viscoref.resolving.results import LogResult

_DIALOGS_IN_JOB = 256
_PICTURES_IN_JOB = 4


class _Job(NamedTuple):
    number: int
    entries: list[LogEntry]


class _Done(NamedTuple):
    number: int
    results: list[LogResult[Any]]
    warnings: list[str]


class _LogActor(HoldingActor):
    def work(self, job: _Job) -> _Done:
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", DIALOG_WARNINGS)
            results = list(self.held._log_results(job.entries))
        return _Done(job.number, results, [str(one.message) for one in caught])


def results_on_actors(
    load: Callable[[Path], Any], folder: Path, entries: Iterator[LogEntry], count: int
) -> Iterator[LogResult[Any]]:
    """Yield the result of each of the `count` entries. `load` makes a Resolver or a Ranker from a folder."""
    if not count:
        return
    with ray_cluster():
        workers = plan_workers(at_most=count)
        size = min(_DIALOGS_IN_JOB, -(-count // workers.count))
        unfinished: dict[int, _Job] = {}

        def job(number: int) -> _Job:
            """The pool asks for the jobs in order, and again for one whose worker died."""
            if number not in unfinished:
                unfinished[number] = _Job(number, _next_entries(entries, size))
            return unfinished[number]

        arguments = actor_arguments(SavedModel(folder, read_any_info(folder).settings.system, load))
        early: dict[int, _Done] = {}
        due = 0
        # How many jobs there are depends on the pictures, but it is at most one a dialog.
        for done in map_on_actors(_LogActor, arguments, workers, range(count), job):
            early[done.number] = done
            del unfinished[done.number]
            while due in early:
                _, results, messages = early.pop(due)
                for message in messages:
                    warnings.warn(message, stacklevel=1)
                yield from results
                due, count = due + 1, count - len(results)
            if not count:
                return


def _next_entries(entries: Iterator[LogEntry], size: int) -> list[LogEntry]:
    taken, pictures = list[LogEntry](), 0
    for entry in entries:
        if isinstance(entry.dialog, Dialog) and entry.dialog.picture is not None:
            pictures += 1
            # Another machine may not see the picture's file.
            entry = _with_picture_read(entry) if cluster_address() else entry
        taken.append(entry)
        if len(taken) == size or pictures == _PICTURES_IN_JOB:
            break
    return taken


def _with_picture_read(entry: LogEntry) -> LogEntry:
    assert isinstance(entry.dialog, Dialog) and entry.dialog.picture is not None
    try:
        return replace(entry, dialog=replace(entry.dialog, picture=portable_picture(entry.dialog.picture)))
    except InputError as error:
        return replace(entry, dialog=error)
