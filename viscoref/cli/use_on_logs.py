"""`resolve` and `answer` with --out. Each returns its counts, and whether the model is synthetic."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from viscoref.api.logs import log_entries, write_rewritten_log
from viscoref.cli.bulk import LogRun, count_dialogs, write_results
from viscoref.core.resources import asks_for_actors
from viscoref.pipelines.tracking.locate import model_folder, resolver_folder
from viscoref.resolving.results import LogResult


def resolve_log(
    run: LogRun, model: str | None, pictures: bool, rewriting: dict[str, Any]
) -> tuple[dict[str, int], bool]:
    log, total = run.log, count_dialogs(run.log)

    from viscoref.api.resolver import Resolver

    folder = resolver_folder(model)
    resolver = Resolver(folder, **rewriting)
    results = _results_from(resolver, partial(Resolver, **rewriting), folder, log, total, pictures)
    rewrite = partial(write_rewritten_log, log)
    return write_results(run, total, folder, [pictures, rewriting], results, rewrite), resolver.synthetic


def answer_log(run: LogRun, model: str | None, pictures: bool) -> tuple[dict[str, int], bool]:
    total = count_dialogs(run.log)

    from viscoref.api.ranker import Ranker

    folder = model_folder("dialog", model)
    ranker = Ranker(folder)
    results = _results_from(ranker, Ranker, folder, run.log, total, pictures)
    return write_results(run, total, folder, [pictures], results), ranker.synthetic


def _results_from(
    model: Any, load: Callable[[Path], Any], folder: Path, log: Path, total: int, pictures: bool
) -> Callable[[int], Iterator[LogResult[Any]]]:
    """A function that gives the results after the first so many. It uses Ray only if the user asks for it."""
    if not asks_for_actors():
        return lambda start: model._log_results(log_entries(log, start, pictures))

    from viscoref.cli.log_workers import results_on_actors

    return lambda start: results_on_actors(load, folder, log_entries(log, start, pictures), total - start)
