"""What goes to stderr. Progress is a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import progress as bars
from rich.console import Console

from viscoref.core.errors import ViscorefError, explain, is_failed_copy

_SECONDS_BETWEEN_LINES = 20
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

Item = TypeVar("Item")
# Takes how much is done, and a remark.
Update = Callable[[int, str], None]


def counted(count: int, one: str, several: str | None = None) -> str:
    """For example "1 dialog" and "1,200 dialogs", or with `several` "1 dialog has" and "2 dialogs have"."""
    return f"{count:,} {one if count == 1 else several or f'{one}s'}"


def say(message: str) -> None:
    stderr.print(message)


def warn(message: str) -> None:
    stderr.print(f"warning: {message}", style="yellow")


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    """Print a user's error as one line, and exit with status 1. Use it at a program's outermost level."""
    try:
        yield
    except (ViscorefError, OSError) as error:
        if isinstance(error, OSError) and error.strerror is None and not is_failed_copy(error):
            raise
        message = explain(error) if isinstance(error, OSError) else str(error)
        stderr.print(f"error: {' '.join(message.splitlines())}", style="red")
        sys.exit(1)


@contextmanager
def progress(what: str, total: int) -> Iterator[Update]:
    if not stderr.is_terminal:
        yield log_lines(what, total)
        return
    columns = (
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    remark_column = bars.TextColumn("{task.fields[remark]}", markup=False)
    with bars.Progress(what, *columns, remark_column, console=stderr, refresh_per_second=2) as bar:
        task = bar.add_task(what, total=total, remark="")
        yield lambda done, remark: bar.update(task, completed=done, remark=remark)


def tracked(what: str, items: Sequence[Item]) -> Iterator[Item]:
    with progress(what, len(items)) as update:
        for done, item in enumerate(items, 1):
            yield item
            update(done, "")


def log_lines(what: str, total: int) -> Update:
    last = time.monotonic()

    def update(done: int, remark: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(f"{what} {done:,}/{total:,} {remark}".rstrip())

    return update
