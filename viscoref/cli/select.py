"""`viscoref select`: how many dialogs the select stage would keep."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from viscoref.cli.console import JsonFlag, KeyOption, named_keys, out, print_json
from viscoref.core.errors import InputError
from viscoref.core.progress import warn

# Outside a workspace: the paper's range, and the share that every profile starts with.
_PRONOUN_RANGE = range(4, 11)
_MAX_REJECTED_SHARE = 0.01
_KEYS = ("dialogs", "selected", "pronouns")


def select(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="VisDial files, or your own dialogs."),
    ],
    key: KeyOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the dialogs with 4 to 10 pronouns, or as many as the workspace's settings say."""
    from viscoref.core.paths import Workspace

    wanted, max_rejected_share = _PRONOUN_RANGE, _MAX_REJECTED_SHARE
    if workspace := Workspace.nearest():
        settings = workspace.settings
        wanted = range(settings.select.min_pronouns, settings.select.max_pronouns + 1)
        max_rejected_share = settings.ingest.max_rejected_share
    rows = [(str(path), _count(path, wanted, max_rejected_share, named_keys(key))) for path in files]
    total = sum((counts for _, counts in rows), Counter[str]())
    if as_json:
        print_json({name: total[name] for name in _KEYS})
        return
    table = Table(
        Column("File", overflow="fold"),
        *(Column(name, justify="right") for name in ("Dialogs", "Selected", "Pronouns in those")),
        title=f"Dialogs with {wanted[0]} to {wanted[-1]} pronouns",
    )
    for name, counts in [*rows, ("Total", total)] if len(rows) > 1 else rows:
        table.add_row(name, *(f"{counts[key]:,}" for key in _KEYS))
    out.print(table)


def _count(path: Path, wanted: range, max_rejected_share: float, keys: dict[str, str]) -> Counter[str]:
    from viscoref.core.rejects import Rejection
    from viscoref.corpora.own_dialogs import open_dialogs

    counts: Counter[str] = Counter()
    rejections = []
    for record in open_dialogs(path, keys).records():
        if isinstance(record, Rejection):
            rejections.append(f"{record.place}: {record.reason}")
            continue
        counts["dialogs"] += 1
        if (pronouns := len(record.pronouns)) in wanted:
            counts.update(selected=1, pronouns=pronouns)
    records = counts["dialogs"] + len(rejections)
    if len(rejections) / records > max_rejected_share:
        raise InputError(
            f"{path}, {rejections[0]}; {len(rejections):,} of its {records:,} records can't be used, and the "
            f"limit is {100 * max_rejected_share:g}% (ingest.max_rejected_share); mend them"
        )
    for rejection in rejections:
        warn(f"{path}, {rejection}; left out")
    return counts
