"""CSV files that have been through a spreadsheet, or are going to one."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import whole_file
from viscoref.core.streams import MAX_LOADED_BYTES
from viscoref.dialogs.tables import names_in, read_table


def read_rows(path: Path, layouts: Sequence[Sequence[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """Row numbers and cells by lower-case column name, under the first header that has one of `layouts`."""

    def layout_of(names: list[str]) -> Sequence[str]:
        return next((layout for layout in layouts if set(layout) <= set(map(str.lower, names))), ())

    table = read_table(path, lambda names: bool(layout_of(names)), MAX_LOADED_BYTES)
    if table.header_at is None:
        wanted = " or ".join(", ".join(layout) for layout in layouts)
        fault = f"has no header with the columns {wanted}" if any(table.header) else "is empty"
        raise InputError(f"{path} {fault}; give a whole file, as it was saved")
    names = table.header
    header = list(map(str.lower, names))
    if twice := [name for name in layout_of(header) if header.count(name) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]}; remove one")
    for number, cells in table.body():
        if names_in(cells) != names:  # files that were joined end to end repeat the header
            yield number, dict(zip(header, map(str.strip, cells + [""] * len(header)), strict=False))


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]], excel: bool) -> None:
    """Write a CSV file.

    `excel` adds the byte-order mark that Excel needs and Mechanical Turk doesn't expect.
    """
    with (
        whole_file(path) as draft,
        draft.open("w", encoding="utf-8-sig" if excel else "utf-8", newline="") as file,
    ):
        csv.writer(file).writerows([header, *([_never_a_formula(cell) for cell in row] for row in rows)])


def _never_a_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
