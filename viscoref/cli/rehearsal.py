"""What `run --rehearse` and `submit --rehearse` share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from viscoref.cli.console import out
from viscoref.core.errors import InputError

if TYPE_CHECKING:
    from viscoref.pipelines.rehearsal.projecting import Projection

RehearseFlag = Annotated[
    bool, typer.Option("--rehearse", help="Try every stage on a sample, and project the whole run's cost.")
]


def check_whole_run(stages: Sequence[str] | None, force: bool) -> None:
    if stages or force:
        raise InputError("--rehearse tries every stage anew; leave out the stages' names and --force")


def print_projections(found: "Sequence[Projection]") -> None:
    from viscoref.pipelines.rehearsal.projecting import Cost, Projection

    total = Cost.of_all([one.cost for one in found])
    table = Table("Stage", title="\nThe whole run, projected", title_justify="left", box=box.SIMPLE_HEAD)
    for heading in ("Rehearsed in", "Time", "Peak memory", "Disk"):
        table.add_column(heading, justify="right")
    for one in (*found, Projection("all", sum(one.rehearsed_seconds for one in found), total)):
        times = map(_duration, (one.rehearsed_seconds, one.cost.seconds))
        table.add_row(one.stage, *times, _size(one.cost.memory_bytes), _size(one.cost.disk_bytes))
    out.print(table, soft_wrap=False)
    out.print(f"Every stage passed. With DVC's copies, the outputs will take {_size(2 * total.disk_bytes)}.")
    out.print("The scores above, after so few steps, mean nothing.")
    out.print("Memory is the sample's, on the machine that runs the stage, and leaves out a GPU's own.")


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _size(count: float) -> str:
    return f"{count / 1e6:.0f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"
