"""The kinds of file that hold dialogs. Each gives its values in order, and can be copied with others."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from viscoref.core.errors import InputError, RecordError
from viscoref.core.streams import MAX_LOADED_BYTES, MAX_STREAMED_BYTES, open_text
from viscoref.dialogs.keys import Fields, Keys, name_them, plain_name, value_in
from viscoref.dialogs.labels import role_label
from viscoref.dialogs.messages import is_turn
from viscoref.dialogs.records import Contents
from viscoref.dialogs.tables import Table, is_workbook, names_in, read_table
from viscoref.dialogs.transcripts import read_transcript

MAX_RECORD_BYTES = 64 << 20  # a record may hold its picture
MAX_TRANSCRIPT_BYTES = 4 << 20
_PARQUET_BATCH = 256
# A line of text may open with a bracket too: "[laughs] yes".
_JSON_START = re.compile(r'\{|\[\s*["{\[\]]')
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")

Values = Iterator[tuple[str, Any]]  # each with its place, such as "line 3"; a broken one is a RecordError


class Format:
    why_no_copy = ""

    def __init__(self, path: Path) -> None:
        self.path = path

    def values(self, limit: int = MAX_STREAMED_BYTES) -> Values:
        raise NotImplementedError

    def copy(self, target: Path, values: Iterator[Any]) -> None:
        """Write the file again, unpacked and as UTF-8, with `values` in place of its own."""
        raise NotImplementedError


def format_of(path: Path, keys: Keys, is_log: bool) -> Format:
    """The content decides. The suffix only says what a file that fits no format was meant to be."""
    if is_parquet(path):
        return Parquet(path)
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if not is_workbook(path):
        with open_text(path) as text:
            lines = list(islice(filter(_has_text, iter(lambda: text.readline(MAX_RECORD_BYTES), "")), 2))
        if not lines:
            raise InputError(f"{path} is empty, and so has no text; give a file of dialogs")
        first, in_lines = lines[0].strip(), suffixes & {".jsonl", ".jsonlines", ".ndjson"}
        if in_lines or ".json" in suffixes or _JSON_START.match(first[:100] + lines[-1][:100]):
            is_line = first not in ("{", "[") if in_lines else not isinstance(_parsed(first), RecordError)
            return (
                JsonLines(path)
                if is_line and (lines[1:] or (in_lines and first[0] == "{"))
                else JsonDocument(path)
            )
    table = read_table(path, lambda names: _is_header(keys.of(names)))
    if is_workbook(path) or suffixes & {".csv", ".tsv"}:
        if table.header_at is None:
            raise unknown_columns(path, table.header, keys)
    elif table.header_at is None or any(role_label("".join(row)) for row in table.rows[: table.header_at]):
        transcript = Transcript(path)
        # Without labels, a text may as well be a table whose columns are unknown.
        if is_log and not any(one.side for one in transcript.messages):
            raise unknown_columns(path, table.header, keys)
        return transcript
    return Rows(path, table, keys)


def _is_header(fields: Fields) -> bool:
    return is_turn(fields) and bool(fields["text"] or fields["answer"])


def unknown_columns(path: Path, names: list[str], keys: Keys) -> InputError:
    fields = keys.of(names)
    lacking = ["speaker"] * (not fields["speaker"] and not fields["role"]) + ["text"] * (not fields["text"])
    return InputError(
        f"{path} is not a log that names its columns as conversation_id, role and text; "
        f"{name_them(names, *lacking)}, or for one round a row --key question=NAME --key answer=NAME"
    )


def is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(5) == b"PAR1\x15"  # a text may start with the first four


class JsonLines(Format):
    def values(self, limit: int = MAX_STREAMED_BYTES) -> Values:
        for number, line in enumerate(self._lines(limit), 1):
            if _has_text(line):
                yield f"line {number}", _parsed(line)

    def copy(self, target: Path, values: Iterator[Any]) -> None:
        with _open_for_writing(target) as out:
            for line in self._lines(MAX_STREAMED_BYTES):
                written = line.rstrip("\r\n")
                out.write(
                    _json_for(next(values), written) + line[len(written) :] if _has_text(line) else line
                )

    def _lines(self, limit: int) -> Iterator[str]:
        with open_text(self.path, limit) as text:
            for line in iter(lambda: text.readline(MAX_RECORD_BYTES), ""):
                if len(line) == MAX_RECORD_BYTES:
                    raise InputError(
                        f"{self.path} has a line of over {MAX_RECORD_BYTES >> 20} MiB; shorten it"
                    )
                yield line


class JsonDocument(Format):
    """One JSON list, whose items are the values, or objects that may each take several lines."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with open_text(path, MAX_LOADED_BYTES) as text:
            self._text = text.read()
        self.is_list = self._text.lstrip().startswith("[")

    def values(self, limit: int = MAX_STREAMED_BYTES) -> Values:
        return ((f"record {number}", value) for number, (value, _, _) in enumerate(self._slices(), 1))

    def copy(self, target: Path, values: Iterator[Any]) -> None:
        position = 0
        with _open_for_writing(target) as out:
            for _, start, end in self._slices():
                out.write(self._text[position:start] + _json_for(next(values), self._text[start:end]))
                position = end
            out.write(self._text[position:])

    def _slices(self) -> Iterator[tuple[Any, int, int]]:
        """Only one value is decoded at a time, which saves memory."""
        text, decoder = self._text, json.JSONDecoder()
        position = text.index("[") + 1 if self.is_list else 0
        ending = re.compile(r"\]\s*\Z" if self.is_list else r"\Z")
        while (gap := _BETWEEN_VALUES.match(text, position)) and not ending.match(text, gap.end()):
            try:
                value, position = decoder.raw_decode(text, gap.end())
            except (ValueError, RecursionError) as error:
                raise InputError(f"{self.path} is not valid JSON ({error}); give a whole file") from error
            yield value, gap.end(), position


class Parquet(Format):
    def values(self, limit: int = MAX_STREAMED_BYTES) -> Values:
        with self._opened() as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > limit:
                raise InputError(f"{self.path} holds more than {limit >> 20} MiB; split it")
            rows = (row for batch in file.iter_batches(_PARQUET_BATCH) for row in batch.to_pylist())
            yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))

    def copy(self, target: Path, values: Iterator[Any]) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        with self._opened() as file, pq.ParquetWriter(target, file.schema_arrow) as writer:
            while rows := list(islice(values, _PARQUET_BATCH)):
                writer.write_batch(pa.RecordBatch.from_pylist(rows, file.schema_arrow))

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow as pa  # slow to import
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self.path) as file:
                yield file
        except pa.ArrowInvalid as error:
            raise InputError(f"{self.path} is a damaged Parquet file ({error}); export it again") from error


class BrokenRow(dict[str, Any]):
    """A row whose cells don't fit the header. Its id may still say which conversation it spoils."""


class Rows(Format):
    def __init__(self, path: Path, table: Table, keys: Keys) -> None:
        super().__init__(path)
        self._table, self._header, self._fields = table, table.header, keys.of(table.header)
        self.why_no_copy = "" if table.dialect else "a workbook can't be written back; save it as CSV"
        used = {name for names in self._fields.values() for name in names[:1]}
        if twice := [
            name for name in used if list(map(plain_name, self._header)).count(plain_name(name)) > 1
        ]:
            raise InputError(f"{path} has two columns called {twice[0]}; rename one")
        self._rows = self._without_repeated_headers()

    def values(self, limit: int = MAX_STREAMED_BYTES) -> Values:
        header = self._header
        needed = [header.index(self._fields[field][0]) for field in ("role", "text") if self._fields[field]]
        for number, row in self._rows:
            # A workbook leaves out the blank cells at a row's end.
            is_broken = self._table.dialect and (
                any(row[len(header) :]) or len(row) <= max(needed, default=0)
            )
            cells = zip(header, row + [""] * (len(header) - len(row)), strict=False)
            yield f"row {number}", (BrokenRow if is_broken else dict)(cells)

    def copy(self, target: Path, values: Iterator[Any]) -> None:
        texts = {name for field in ("text", "question", "answer") for name in self._fields[field]}
        edited = dict(zip((number for number, _ in self._rows), values, strict=True))
        with _open_for_writing(target, self._table.encoding) as out:
            writer = csv.writer(out, **self._table.dialect)
            for number, row in enumerate(self._table.rows, 1):
                new = edited.get(number, {})
                cells = [
                    new.get(name, cell) if name in texts else cell
                    for name, cell in zip(self._header, row, strict=False)
                ]
                writer.writerow(cells + row[len(cells) :])

    def _without_repeated_headers(self) -> list[tuple[int, list[str]]]:
        """Files that were joined repeat the header, and each may number its conversations from 1."""
        rows, earlier, ids, header_at = [], set[str](), set[str](), 0
        for number, row in self._table.body():
            if row[0].endswith(self._header[0]) and names_in(row) == self._header:
                earlier, header_at = earlier | ids, number
                continue
            cells = dict.fromkeys(self._header) | dict(zip(self._header, row, strict=False))
            if (key := value_in(cells, self._fields["id"])) and key in earlier:
                raise InputError(
                    f"{self.path} has a second header in row {header_at}, with the id {key!r:.40} above "
                    "and below it; split the file there or, if that is one conversation, remove the header"
                )
            ids.add(key)
            rows.append((number, row))
        return rows


class Transcript(Format):
    why_no_copy = "a transcript can't be written back; save it as a table"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with open_text(path, MAX_TRANSCRIPT_BYTES) as text:
            self.messages = read_transcript(text.read())

    def values(self, limit: int = MAX_STREAMED_BYTES) -> Values:
        yield "line 1", Contents(self.messages)


def _has_text(line: str) -> bool:
    return bool(line.strip("\ufeff \t\r\n"))


def _parsed(text: str) -> Any:
    try:
        # Files that were joined have a byte-order mark before each part.
        return json.loads(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        return RecordError(f"not valid JSON ({error}); write one JSON object a line")


def _json_for(value: Any, written: str) -> str:
    """The text as it was written, unless the value has changed."""
    if isinstance(value, RecordError) or value == _parsed(written):
        return written
    # Half a character, which JSON's escapes can hold and UTF-8 can't, becomes an escape again.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _open_for_writing(target: Path, encoding: str = "utf-8") -> IO[str]:
    return target.open("w", encoding=encoding, errors="surrogateescape", newline="")
