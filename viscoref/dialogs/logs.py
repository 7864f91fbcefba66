"""Files of many dialogs: JSON Lines, a JSON list, CSV, TSV or Parquet. Each can be copied with edits."""

import codecs
import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol

import ijson
import pyarrow as pa
import pyarrow.parquet as pq

from viscoref.core.errors import InputError, RecordError
from viscoref.core.streams import MAX_LOADED_BYTES, open_text
from viscoref.dialogs.turn_tables import (
    Columns,
    conversations,
    find_columns,
    table_delimiter,
    texts_by_row,
)
from viscoref.dialogs.written_dialogs import DIALOG_KEYS

# A record may hold its picture, as a data URI.
MAX_RECORD_BYTES = 64 << 20
# A table of turns is held in memory, because a conversation's rows may be anywhere in it.
MAX_TABLE_BYTES = 256 << 20
_PARQUET_BATCH = 256
_NOT_UTF8 = "it is not UTF-8 text; save the file as UTF-8"
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')

# Called once for each record, in order, with a RecordError for one that is broken.
# It returns the edited record, or None to keep it as it is.
Edit = Callable[[Any], Any]


class Log(Protocol):
    def records(self) -> Iterator[tuple[str, Any]]:
        """Yield each dialog's place in the file, and its JSON value or a RecordError."""

    def copy(self, target: Path, edit: Edit) -> None:
        """Write the log in the same format, unpacked. Text is written as UTF-8."""


def open_log(path: Path) -> Log:
    """The file's content decides its format, or its suffix if the first line leaves that open."""
    if is_parquet(path):
        with _parquet(path) as file:
            schema = file.schema_arrow
        if any(one.name.lower() in DIALOG_KEYS["turns"] and pa.types.is_nested(one.type) for one in schema):
            return _ParquetDialogs(path)
        if columns := find_columns(schema.names):
            return _ParquetTurns(path, columns)
        raise _no_log(path)
    first = _first_line(path)
    in_lines = {".jsonl", ".jsonlines", ".ndjson"} & {suffix.lower() for suffix in path.suffixes}
    is_list_of_turns = first.startswith("[") and (
        first[1:].lstrip().startswith('"') or (in_lines and not _opens_list_of_dialogs(first))
    )
    if first in ("{", "[") or (first.startswith("[") and not is_list_of_turns):
        return _JsonValues(path, is_list=first.startswith("["))
    if first.startswith(("{", "[")) or (first and in_lines):
        return _JsonLines(path)
    if delimiter := table_delimiter(first):
        return _TextTable(path, delimiter)
    raise _no_log(path) if first else InputError(f"{path} is empty; give a file of dialogs")


def is_table_of_dialogs(path: Path) -> bool:
    """Whether it is a CSV, TSV or Parquet file that has a log's columns."""
    with suppress(InputError):
        if is_parquet(path):
            return bool(open_log(path))
        first = _first_line(path)
        return not first.startswith(("{", "[")) and bool(table_delimiter(first))
    return False


def _first_line(path: Path) -> str:
    with open_text(path) as text:
        return next(filter(str.strip, iter(lambda: text.readline(1 << 16), "")), "").strip()


def _opens_list_of_dialogs(line: str) -> bool:
    """Whether the list's first item has turns of its own. The line may be cut short."""
    depth = 0
    with suppress(ijson.JSONError):
        for event, value in ijson.basic_parse(line.encode(errors="replace"), buf_size=256):
            depth += event.startswith("start_") - event.startswith("end_")
            if (event, depth) == ("map_key", 2) and value.lower() in DIALOG_KEYS["turns"]:
                return True
            if depth == 1 and event != "start_array":
                break
    return False


def is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(5) == b"PAR1\x15"  # a text may start with the first four


def _no_log(path: Path) -> InputError:
    return InputError(
        f"{path} is not a log; give JSON Lines, a JSON list of dialogs, or a CSV, TSV or Parquet table "
        "whose first row names its columns, such as conversation_id, role and text"
    )


class _JsonLines:
    def __init__(self, path: Path) -> None:
        self._path = path

    def records(self) -> Iterator[tuple[str, Any]]:
        for number, line in enumerate(self._lines(), 1):
            if line.strip("\ufeff \t\r\n"):
                yield f"line {number}", _parsed(line)

    def copy(self, target: Path, edit: Edit) -> None:
        with _open_for_writing(target) as out:
            for line in self._lines():
                edited = edit(_parsed(line)) if line.strip("\ufeff \t\r\n") else None
                ending = line[len(line.rstrip("\r\n")) :]
                out.write(line if edited is None else _dumped(edited) + ending)

    def _lines(self) -> Iterator[str]:
        with open_text(self._path) as text:
            for line in iter(lambda: text.readline(MAX_RECORD_BYTES), ""):
                if len(line) == MAX_RECORD_BYTES:
                    raise InputError(
                        f"{self._path} has a line of more than {MAX_RECORD_BYTES >> 20} MiB; shorten it"
                    )
                yield line


class _JsonValues:
    """One JSON list, or objects that each take several lines."""

    def __init__(self, path: Path, is_list: bool) -> None:
        self._path, self._is_list = path, is_list
        with open_text(path, MAX_LOADED_BYTES) as text:
            self._text = text.read()

    def records(self) -> Iterator[tuple[str, Any]]:
        for number, (value, _, _) in enumerate(self._values(), 1):
            yield f"record {number}", value

    def copy(self, target: Path, edit: Edit) -> None:
        position = 0
        with _open_for_writing(target) as out:
            for value, start, end in self._values():
                if (edited := edit(value)) is not None:
                    out.write(self._text[position:start] + _dumped(edited))
                    position = end
            out.write(self._text[position:])

    def _values(self) -> Iterator[tuple[Any, int, int]]:
        """Each value with its slice of the text. Only one is decoded at a time, which saves memory."""
        text, decoder = self._text, json.JSONDecoder()
        position = text.index("[") + 1 if self._is_list else 0
        ending = re.compile(r"\]\s*\Z" if self._is_list else r"\Z")
        while (gap := _BETWEEN_VALUES.match(text, position)) and not ending.match(text, gap.end()):
            try:
                value, position = decoder.raw_decode(text, gap.end())
            except (ValueError, RecursionError) as error:
                raise InputError(f"{self._path} is not valid JSON ({error}); give a whole file") from error
            is_text = not _STRAY_BYTE.search(text, gap.end(), position)
            yield value if is_text else RecordError(_NOT_UTF8), gap.end(), position


class _TextTable:
    def __init__(self, path: Path, delimiter: str) -> None:
        # The module's limit is for the whole process. Without it, one long cell would cost the whole log.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
        with open_text(path, MAX_TABLE_BYTES) as text:
            self._has_mark, lines = text.encoding != "utf-8", text.readlines()
        self._dialect: dict[str, Any] = {"delimiter": delimiter}
        if delimiter == "\t" and _has_no_quoting(lines):
            self._dialect |= {"quoting": csv.QUOTE_NONE, "quotechar": None}
        self._line_ending = "\r\n" if lines[0].endswith("\r\n") else "\n"
        reader = csv.reader(lines, strict=True, **self._dialect)
        try:
            self._header = next(filter(lambda row: any(map(str.strip, row)), reader))
            self._rows = list(reader)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {reader.line_num}: a quotation mark is out of place ({error}); "
                "export the table again, with its texts in quotes"
            ) from error
        self._columns = find_columns(self._header)

    def records(self) -> Iterator[tuple[str, Any]]:
        assert self._columns
        for first, record in conversations(self._rows, self._columns):
            yield f"row {first + 2}", record

    def copy(self, target: Path, edit: Edit) -> None:
        assert self._columns
        texts, column = _edited_texts(self, edit), self._columns.text
        with _open_for_writing(target) as out:
            # Without the mark, a spreadsheet that wrote the original would misread the copy.
            out.write(codecs.BOM_UTF8.decode() * self._has_mark)
            writer = csv.writer(out, lineterminator=self._line_ending, **self._dialect)
            writer.writerow(self._header)
            for number, row in enumerate(self._rows):
                writer.writerow(
                    [*row[:column], texts[number], *row[column + 1 :]] if number in texts else row
                )


class _ParquetTurns:
    def __init__(self, path: Path, columns: Columns) -> None:
        self._columns = columns
        with _parquet(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > MAX_TABLE_BYTES:
                raise InputError(f"{path} holds more than {MAX_TABLE_BYTES >> 20} MiB; split it")
            self._table = file.read()
        field = self._table.field(columns.text)
        if "string" not in str(field.type) or field.type.num_fields:
            raise InputError(f"{path}: the column {field.name} holds {field.type}; save it as strings")

    def records(self) -> Iterator[tuple[str, Any]]:
        rows = list(zip(*(column.to_pylist() for column in self._table.columns), strict=True))
        for first, record in conversations(rows, self._columns):
            yield f"row {first + 1}", record

    def copy(self, target: Path, edit: Edit) -> None:
        texts, index = _edited_texts(self, edit), self._columns.text
        old, field = self._table.column(index).to_pylist(), self._table.field(index)
        # An empty cell stays null.
        new = pa.array([texts.get(row) or text for row, text in enumerate(old)], field.type)
        pq.write_table(self._table.set_column(index, field, new), target)


class _ParquetDialogs:
    """One dialog a row, as data sets on model hubs have them."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def records(self) -> Iterator[tuple[str, Any]]:
        with _parquet(self._path) as file:
            rows = (row for batch in file.iter_batches(_PARQUET_BATCH) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"row {number}", row

    def copy(self, target: Path, edit: Edit) -> None:
        with _parquet(self._path) as file, pq.ParquetWriter(target, file.schema_arrow) as writer:
            for batch in file.iter_batches(_PARQUET_BATCH):
                rows = [edit(row) or row for row in batch.to_pylist()]
                writer.write_batch(pa.RecordBatch.from_pylist(rows, file.schema_arrow))


def _edited_texts(log: Log, edit: Edit) -> dict[int, str]:
    edited = filter(None, (edit(record) for _, record in log.records()))
    return {row: text for record in edited for row, text in texts_by_row(record).items()}


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is a damaged Parquet file ({error}); copy or export it again") from error


def _parsed(line: str) -> Any:
    if _STRAY_BYTE.search(line):
        return RecordError(_NOT_UTF8)
    try:
        # Files that were joined have a byte-order mark before each part.
        return json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        return RecordError(f"not valid JSON ({error}); write one JSON object a line")


def _has_no_quoting(lines: list[str]) -> bool:
    """Databases write TSV without quoting, so there a quotation mark is part of the text."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    has_bare_mark = any('"' in cell and not _QUOTED_CELL.fullmatch(cell) for row in rows for cell in row)
    return has_bare_mark and len(set(map(len, rows))) == 1


def _dumped(record: Any) -> str:
    # Half a character, which JSON's escapes can hold and UTF-8 can't, becomes an escape again.
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _open_for_writing(target: Path) -> IO[str]:
    return target.open("w", encoding="utf-8", errors="surrogateescape", newline="")
