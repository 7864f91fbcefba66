"""`resolve` and `answer` on a log. Each returns its counts, and whether the model is synthetic."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from viscoref.api.logs import log_entries, write_rewritten_log
from viscoref.cli.bulk import MAX_FAILED_SHARE, LogRun, Tally, write_results
from viscoref.core.errors import InputError
from viscoref.core.files import file_digest
from viscoref.core.outputs import Output
from viscoref.core.progress import warn
from viscoref.core.resources import asks_for_actors
from viscoref.dialogs.logs import Log
from viscoref.pipelines.tracking.locate import ranker_folder, resolver_folder
from viscoref.resolving.results import LogResult


def resolve_log(
    log: Path,
    run: LogRun | None,
    page: Output | None,
    model: str | None,
    pictures: bool,
    keys: dict[str, str],
    rewriting: dict[str, Any],
) -> tuple[dict[str, int], bool]:
    """Without a `run`, the page is the only output."""
    copy = run.rewritten if run else None
    total = _count_dialogs(log, keys, copy)

    from viscoref.api.resolver import Resolver

    folder = resolver_folder(model)
    resolver = Resolver(folder, **rewriting)
    results = _results_from(resolver, partial(Resolver, **rewriting), folder, log, total, pictures, keys)

    def show(lines: Iterable[dict[str, Any]]) -> None:
        if page:
            from viscoref.cli.page import write_page

            dialogs = (entry.dialog for entry in log_entries(log, 0, pictures, keys))
            write_page(page, log, zip(dialogs, lines, strict=True), resolver.synthetic)

    def derive(results_file: Path) -> None:
        if copy:
            with copy.writing():
                write_rewritten_log(log, results_file, copy.path, keys)
        with results_file.open("rb") as lines:
            show(map(json.loads, lines))

    if run:
        options = [pictures, keys, rewriting]
        counts = write_results(run, total, folder, options, results, derive if copy or page else None)
        return counts, resolver.synthetic
    tally, digest = Tally(), file_digest(log)
    lines = list(tally.lines(results(0), total))
    if tally.errors > MAX_FAILED_SHARE * total:
        raise InputError(tally.failures(None))
    if file_digest(log) != digest:
        raise InputError(f"{log} changed during the run; for --page, run on a copy")
    show(lines)
    if tally.errors:
        warn(tally.failures(page.path if page else None))
    return {"dialogs": total, "errors": tally.errors}, resolver.synthetic


def answer_log(
    run: LogRun, model: str | None, pictures: bool, keys: dict[str, str]
) -> tuple[dict[str, int], bool]:
    total = _count_dialogs(run.log, keys)

    from viscoref.api.ranker import Ranker

    folder = ranker_folder(model)
    ranker = Ranker(folder)
    results = _results_from(ranker, Ranker, folder, run.log, total, pictures, keys)
    return write_results(run, total, folder, [pictures, keys], results), ranker.synthetic


def _count_dialogs(path: Path, keys: dict[str, str], copy: Output | None = None) -> int:
    """Read the whole log once, so that a fault in it shows before a model is loaded."""
    log = Log(path, keys)
    if copy and log.format.why_no_copy:
        raise InputError(f"{path}: {log.format.why_no_copy}, or leave --rewritten out")
    if not (total := sum(1 for _ in log.records())):
        raise InputError(f"{path} has no dialogs; give a file that has some")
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
