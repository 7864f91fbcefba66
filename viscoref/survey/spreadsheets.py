"""CSV files that have been through a spreadsheet, or are going to one."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.files import whole_file
from viscoref.core.streams import MAX_LOADED_BYTES, open_utf8

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_MAX_TITLE_ROWS = 20


def read_rows(path: Path, layouts: Sequence[Sequence[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and cells by lower-case column name, under the first header that has one of `layouts`."""
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path} is a workbook; save it as CSV")
    with open_utf8(path, MAX_LOADED_BYTES) as stream:
        text = b"".join(iter(lambda: stream.read(1 << 20), b"")).decode()
    if not text.strip():
        raise InputError(f"{path} is empty; get the whole file, or remove it")
    # Mechanical Turk repeats a whole survey in one cell.
    csv.field_size_limit(MAX_LOADED_BYTES)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        for header in map(_names, islice(reader, _MAX_TITLE_ROWS)):
            if columns := next((layout for layout in layouts if set(layout) <= set(header)), None):
                if twice := [name for name in columns if header.count(name) > 1]:
                    raise InputError(f"{path} has two columns called {twice[0]}; remove one")
                for cells in reader:
                    # Files that were joined end to end repeat the header.
                    if any(_names(cells)) and _names(cells) != header:
                        cells += [""] * len(header)
                        yield reader.line_num, dict(zip(header, map(str.strip, cells), strict=False))
                return
    wanted = " or ".join(", ".join(layout) for layout in layouts)
    raise InputError(f"{path} has no header with the columns {wanted}; give a file as it was saved")


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]], excel: bool) -> None:
    """Write a CSV file.

    `excel` adds the byte-order mark that Excel needs and Mechanical Turk doesn't expect.
    """
    with (
        whole_file(path) as draft,
        draft.open("w", encoding="utf-8-sig" if excel else "utf-8", newline="") as file,
    ):
        csv.writer(file).writerows([header, *([_never_a_formula(cell) for cell in row] for row in rows)])


def _names(cells: list[str]) -> list[str]:
    return [cell.lstrip("\ufeff").strip().strip('"').lower() for cell in cells]


def _never_a_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
