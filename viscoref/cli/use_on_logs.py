"""`resolve` and `answer` with --out. Each returns its counts, and whether the model is synthetic."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from viscoref.api.logs import log_entries, write_rewritten_log
from viscoref.cli.bulk import LogRun, write_results
from viscoref.core.errors import InputError
from viscoref.core.resources import asks_for_actors
from viscoref.dialogs.logs import Log
from viscoref.pipelines.tracking.locate import ranker_folder, resolver_folder
from viscoref.resolving.results import LogResult


def resolve_log(
    run: LogRun, model: str | None, pictures: bool, keys: dict[str, str], rewriting: dict[str, Any]
) -> tuple[dict[str, int], bool]:
    total = _count_dialogs(run, keys)

    from viscoref.api.resolver import Resolver

    folder = resolver_folder(model)
    resolver = Resolver(folder, **rewriting)
    results = _results_from(resolver, partial(Resolver, **rewriting), folder, run.log, total, pictures, keys)
    rewrite = partial(write_rewritten_log, run.log, keys=keys)
    counts = write_results(run, total, folder, [pictures, keys, rewriting], results, rewrite)
    return counts, resolver.synthetic


def answer_log(
    run: LogRun, model: str | None, pictures: bool, keys: dict[str, str]
) -> tuple[dict[str, int], bool]:
    total = _count_dialogs(run, keys)

    from viscoref.api.ranker import Ranker

    folder = ranker_folder(model)
    ranker = Ranker(folder)
    results = _results_from(ranker, Ranker, folder, run.log, total, pictures, keys)
    return write_results(run, total, folder, [pictures, keys], results), ranker.synthetic


def _count_dialogs(run: LogRun, keys: dict[str, str]) -> int:
    """Read the whole log once, so that a fault in it shows before a model is loaded."""
    log = Log(run.log, keys)
    if run.rewritten and log.format.why_no_copy:
        raise InputError(f"{run.log}: {log.format.why_no_copy}, or leave --rewritten out")
    if not (total := sum(1 for _ in log.records())):
        raise InputError(f"{run.log} has no dialogs; give a file that has some")
    return total


def _results_from(
    model: Any,
    load: Callable[[Path], Any],
    folder: Path,
    log: Path,
    total: int,
    pictures: bool,
    keys: dict[str, str],
) -> Callable[[int], Iterator[LogResult[Any]]]:
    """A function that gives the results after the first so many. It uses Ray only if the user asks for it."""
    entries = partial(log_entries, log, with_pictures=pictures, keys=keys)
    if not asks_for_actors():
        return lambda start: model._log_results(entries(start))

    from viscoref.cli.log_workers import results_on_actors

    return lambda start: results_on_actors(load, folder, entries(start), total - start)
