"""`resolve --page`."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from viscoref.cli.drawing import picture_output
from viscoref.core.errors import InputError
from viscoref.core.files import whole_file
from viscoref.core.outputs import Output, is_same_file
from viscoref.dialogs.dialog import Dialog, turns_of
from viscoref.dialogs.logs import Log
from viscoref.dialogs.turns import sent_pictures
from viscoref.report.dialog_views import PICTURE_SIDE, Fields, dialog_view
from viscoref.report.dialogs_page import dialogs_page

_LARGE_PICTURES = 200  # later ones get half the side, so that a page of thousands still opens


def check_page(
    target: Path, file: Path, image: Path | None, others: Iterable[Path | None], overwrite: bool
) -> Output:
    """`others` are the command's other outputs."""
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--page {target} should be a file whose name ends in .html")
    if any(one and is_same_file(target, one) for one in others):
        raise InputError(f"--page {target} is also another output; name a new file")
    return picture_output(target, "resolve --page", file, image, overwrite)


def has_several_dialogs(file: Path, keys: Mapping[str, str]) -> bool:
    with warnings.catch_warnings(action="ignore"):  # the real reading gives them
        return len(list(islice(Log(file, keys, is_log=False).records(), 2))) > 1


def write_page(
    output: Output, file: Path, resolved: Iterable[tuple[Dialog | InputError, Fields]], synthetic: bool
) -> None:
    """Each dialog comes with its result, as in the command's JSON."""
    views: list[dict[str, Any]] = []
    inputs, shown = dict(output.inputs), 0
    for dialog, result in resolved:
        views.append({key: result[key] for key in ("id", "error") if key in result})
        if isinstance(dialog, Dialog) and "error" not in result:
            views[-1] |= dialog_view(dialog, result, PICTURE_SIDE // (1 if shown < _LARGE_PICTURES else 2))
            pictures = sent_pictures(turns_of(dialog))
            shown += len(pictures)
            inputs |= {one: "a dialog's picture" for one in pictures if isinstance(one, Path)}
    with replace(output, inputs=inputs).writing(), whole_file(output.path) as draft:
        draft.write_text(dialogs_page(views, file.name, synthetic), encoding="utf-8", errors="replace")
