"""Tables as spreadsheets and databases save them: CSV with any usual delimiter, TSV and .xlsx."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

from viscoref.core.errors import InputError
from viscoref.core.streams import open_text

MAX_TABLE_BYTES = 256 << 20
_MAX_TITLE_ROWS = 20
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


@dataclass
class Table:
    rows: list[list[str]]  # all of them, with any title
    header_at: int | None  # None if no row is the header that was looked for
    dialect: dict[str, Any] = field(default_factory=dict)  # for csv.writer, and empty for a workbook
    encoding: str = "utf-8"  # for a copy: without a byte-order mark, Excel takes it for Windows-1252

    def body(self) -> Iterator[tuple[int, list[str]]]:
        """Each row under the header that isn't blank, with its number from 1."""
        rows = islice(enumerate(self.rows, 1), (self.header_at or 0) + 1, None)
        return ((number, row) for number, row in rows if "".join(row).strip())

    @property
    def header(self) -> list[str]:
        """If none was found, the likeliest row."""
        first = self.rows[:_MAX_TITLE_ROWS]
        widest = max(first, key=lambda row: sum(map(bool, row)), default=[])
        return names_in(widest if self.header_at is None else self.rows[self.header_at])


def read_table(path: Path, is_header: Callable[[list[str]], bool], limit: int = MAX_TABLE_BYTES) -> Table:
    def header_in(rows: Iterable[list[str]]) -> int | None:
        return next(
            (at for at, row in enumerate(islice(rows, _MAX_TITLE_ROWS)) if is_header(names_in(row))), None
        )

    if is_workbook(path):
        sheets = [Table(rows, header_in(rows)) for rows in _sheets(path, limit)]
        found = [sheet for sheet in sheets if sheet.header_at is not None]
        if len(found) > 1:
            raise InputError(f"{path} has {len(found)} sheets with such a table; save each as its own file")
        return (found or sheets)[0]
    # The module's limit is for the whole process. Without it, one long cell would cost the whole table.
    csv.field_size_limit(max(csv.field_size_limit(), limit))
    with open_text(path, limit) as text:
        lines = text.readlines()
        is_bare_utf8 = (
            sum(len(line.encode(errors="replace")) for line in lines) == cast(IO[bytes], text.buffer).tell()
        )
    starts = []
    for delimiter in ",;\t|":
        dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
        if delimiter == "\t" and _has_no_quoting(lines):
            dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
        start = list(islice(csv.reader(lines, **dialect), _MAX_TITLE_ROWS))
        starts.append(Table(start, None))
        if (at := header_in(start)) is None:
            continue
        reader = csv.reader(lines, strict=True, **dialect)
        try:
            rows = list(reader)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {reader.line_num}: a quotation mark is out of place ({error}); "
                "export the table again, with its texts in quotes"
            ) from error
        dialect["lineterminator"] = "\r\n" if lines[0].endswith("\r\n") else "\n"
        return Table(rows, at, dialect, "utf-8" if is_bare_utf8 else "utf-8-sig")
    return max(starts, key=lambda table: len(table.header))


def names_in(row: list[str]) -> list[str]:
    return [cell.lstrip("\ufeff").strip().strip('"') for cell in row]


def is_workbook(path: Path) -> bool:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # opening it as text then names the fault
        return "xl/workbook.xml" in archive.namelist()
    return False


def _sheets(path: Path, limit: int) -> list[list[list[str]]]:
    from openpyxl import load_workbook  # slow to import
    from openpyxl.utils.escape import unescape

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(f"{path} holds more than {limit >> 20} MiB; save it as CSV, or split it")
    try:
        with path.open("rb") as stream:
            sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs write a wrong size
            return [[[unescape(_cell_text(cell)) for cell in row] for row in one.values] for one in sheets]
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(f"{path} is a damaged workbook ({error!s:.100}); save it again") from error


def _cell_text(value: Any) -> str:
    """A spreadsheet keeps 15 digits of a number, so a longer one is shown as rounded."""
    return "" if value is None else f"{value:.15G}" if type(value) in (int, float) else str(value)


def _has_no_quoting(lines: list[str]) -> bool:
    """Databases write TSV without quoting, so there a quotation mark is part of the text."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    has_bare_mark = any('"' in cell and not _QUOTED_CELL.fullmatch(cell) for row in rows for cell in row)
    return has_bare_mark and len(set(map(len, rows))) == 1
