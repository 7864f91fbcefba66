"""`resolve` and `answer` with --out. Each returns its counts, and whether the model is synthetic."""

from pathlib import Path
from typing import Any

from viscoref._api.logs import write_rewritten_log
from viscoref._cli.bulk import count_dialogs, write_results
from viscoref._core.files import folder_digest
from viscoref._core.version import __version__
from viscoref.pipelines.tracking.locate import model_folder


def resolve_log(
    log: Path,
    target: Path,
    rewritten: Path | None,
    model: str | None,
    pictures: bool,
    rewriting: dict[str, Any],
) -> tuple[dict[str, int], bool]:
    total = count_dialogs(log, {"--out": target, "--rewritten": rewritten})

    from viscoref._api.resolver import Resolver

    folder = model_folder("coref", model)
    resolver = Resolver(folder, **rewriting)
    counts = write_results(
        log,
        total,
        target,
        [__version__, folder_digest(folder), pictures, rewriting],
        lambda start: resolver.resolve_log(log, start=start, pictures=pictures),
        then=lambda: write_rewritten_log(log, target, rewritten) if rewritten else None,
    )
    return counts, resolver.synthetic


def answer_log(log: Path, target: Path, model: str | None, pictures: bool) -> tuple[dict[str, int], bool]:
    total = count_dialogs(log, {"--out": target})

    from viscoref._api.ranker import Ranker

    folder = model_folder("dialog", model)
    ranker = Ranker(folder)
    job = [__version__, folder_digest(folder), pictures]
    counts = write_results(
        log, total, target, job, lambda start: ranker.answer_log(log, start=start, pictures=pictures)
    )
    return counts, ranker.synthetic
