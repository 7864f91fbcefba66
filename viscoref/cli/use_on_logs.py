"""`resolve` and `answer` with --out. Each returns its counts, and whether the model is synthetic."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from viscoref.api.logs import log_entries, write_rewritten_log
from viscoref.cli.bulk import count_dialogs, write_results
from viscoref.core.files import folder_digest
from viscoref.core.resources import asks_for_actors
from viscoref.core.version import __version__
from viscoref.pipelines.tracking.locate import model_folder
from viscoref.resolving.results import LogResult


def resolve_log(
    log: Path,
    target: Path,
    rewritten: Path | None,
    model: str | None,
    pictures: bool,
    rewriting: dict[str, Any],
) -> tuple[dict[str, int], bool]:
    total = count_dialogs(log, {"--out": target, "--rewritten": rewritten})

    from viscoref.api.resolver import Resolver

    folder = model_folder("coref", model)
    resolver = Resolver(folder, **rewriting)
    counts = write_results(
        log,
        total,
        target,
        [__version__, folder_digest(folder), pictures, rewriting],
        _results_from(resolver, partial(Resolver, **rewriting), folder, log, total, pictures),
        then=partial(write_rewritten_log, log, target, rewritten) if rewritten else None,
    )
    return counts, resolver.synthetic


def answer_log(log: Path, target: Path, model: str | None, pictures: bool) -> tuple[dict[str, int], bool]:
    total = count_dialogs(log, {"--out": target})

    from viscoref.api.ranker import Ranker

    folder = model_folder("dialog", model)
    ranker = Ranker(folder)
    job = [__version__, folder_digest(folder), pictures]
    counts = write_results(
        log, total, target, job, _results_from(ranker, Ranker, folder, log, total, pictures)
    )
    return counts, ranker.synthetic


def _results_from(
    model: Any, load: Callable[[Path], Any], folder: Path, log: Path, total: int, pictures: bool
) -> Callable[[int], Iterator[LogResult[Any]]]:
    """A function that gives the results after the first so many. It uses Ray only if the user asks for it."""
    if not asks_for_actors():
        return lambda start: model._log_results(log_entries(log, start, pictures))

    from viscoref.cli.log_workers import results_on_actors

    return lambda start: results_on_actors(load, folder, log_entries(log, start, pictures), total - start)
