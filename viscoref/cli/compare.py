"""`viscoref compare`."""

from dataclasses import asdict, replace
from typing import Annotated, Literal

import typer

from viscoref.cli.console import JsonFlag, print_json
from viscoref.core.errors import InputError


def compare(
    task: Annotated[
        Literal["coref", "dialog"] | None,
        typer.Argument(help="Only the resolvers, or only the rankers.", show_default=False),
    ] = None,
    protocol: Annotated[
        Literal["resolved", "rewrites", "pool", "caption"] | None,
        typer.Option(help="Only this measure of the resolvers.", show_default=False),
    ] = None,
    against: Annotated[
        str | None, typer.Option(help="The system that differences are from. By default the first listed.")
    ] = None,
    experiments: Annotated[
        bool, typer.Option("--experiments", help="Add the experiments that `dvc exp show` lists.")
    ] = False,
    papers: Annotated[bool, typer.Option(help="Quote the papers' rows below ours.")] = True,
    style: Annotated[
        Literal["text", "markdown", "csv", "latex"] | None,
        typer.Option("--format", help="By default text.", show_default=False),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the workspace's systems side by side: mean and spread over seeds, and paired differences."""
    from viscoref.core.paths import Workspace
    from viscoref.core.settings import TASKS
    from viscoref.report.comparison import comparisons
    from viscoref.report.comparison_formats import as_csv, as_latex, as_markdown, as_text
    from viscoref.workspace.staleness import out_of_date

    if style and as_json:
        raise InputError("--json and --format both choose the output; give one of them")
    if protocol and task == "dialog":
        raise InputError("only resolvers have a protocol; leave --protocol out")
    found = comparisons(Workspace.find(), [task] if task else TASKS, protocol, against, papers, experiments)
    stale = out_of_date(Workspace.find())
    for table in found:
        table.rows[:] = [replace(row, out_of_date=(table.task, row.system) in stale) for row in table.rows]
    if as_json:
        # The papers' tables keep their places in the list.
        found.sort(key=lambda one: one.protocol in ("resolved", "rewrites"))
        print_json({"tables": [asdict(one) for one in found]})
    else:
        print(
            {"text": as_text, "markdown": as_markdown, "csv": as_csv, "latex": as_latex}[style or "text"](
                found
            )
        )
