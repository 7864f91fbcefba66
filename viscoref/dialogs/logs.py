"""Finding the dialogs among a file's values, which are whole dialogs, or else messages or rounds."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from itertools import count, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from viscoref.core.errors import InputError, RecordError
from viscoref.core.files import users_path
from viscoref.dialogs.formats import BrokenRow, JsonDocument, Parquet, format_of, unknown_columns
from viscoref.dialogs.keys import Keys, plain_name, value_in
from viscoref.dialogs.messages import is_round, is_turn
from viscoref.dialogs.records import dialog_id, is_dialog, turns_key
from viscoref.dialogs.tables import MAX_TABLE_BYTES

_VALUES_TO_TELL_LAYOUT = 100
_ID_NAME = re.compile(
    r".*[a-z]I[dD]|(?i:.*[\W_](id|key|no|nr|number|ref|uuid)|case|session|thread|ticket|user|customer|email)"
)
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_PADDED_ID = re.compile(r"\d{15}000+")  # one id may end so by chance, but not all
_BROKEN_ROW = "a row's cells don't fit the header; put quotes round each text that holds the delimiter"

Row = tuple[str, Any]  # a message or a round, after its place


class Record(NamedTuple):
    id: str | int  # its own, or else its number from 1
    place: str  # such as "line 3"
    value: Any  # for `contents_of`


class Log:
    def __init__(
        self, file: str | Path, named_keys: Mapping[str, str] | None = None, is_log: bool = True
    ) -> None:
        path, keys = users_path(file), Keys(named_keys)
        self.path, self.keys, self.format = path, keys, format_of(path, keys, is_log)
        self._is_list = isinstance(self.format, JsonDocument) and self.format.is_list
        start = [value for _, value in islice(self.format.values(), _VALUES_TO_TELL_LAYOUT)]
        objects = [value for value in start if isinstance(value, dict)]
        has_dialogs = any(is_dialog(one, keys) for value in start for one in self._unwrapped(value))
        # Gemini's and LangChain's messages may have no role.
        has_turns = any(
            is_turn(keys.of(one)) or "parts" in one or {"type", "content"} <= set(one) for one in objects
        )
        has_strings = self._is_list and any(isinstance(one, str) for one in start[:1])
        self._has_rows = not has_dialogs and (has_turns or has_strings)
        if objects and not (has_dialogs or has_turns) and isinstance(self.format, Parquet):
            raise unknown_columns(path, list(objects[0]), keys)
        names = {plain_name(name) for one in objects for name in one}
        for field, name in keys.named.items():
            if self._has_rows and name and plain_name(name) not in names:
                raise InputError(f"{path} has no key or column {name!r}; correct --key {field}={name}")

    def records(self) -> Iterator[Record]:
        return (record for _, records in self._groups() for record in records)

    def copy(self, target: Path, edit: Callable[[Record], None]) -> None:
        """Write the log again, after `edit` has changed each record's value in place."""

        def edited() -> Iterator[Any]:
            for values, records in self._groups():
                for record in records:
                    edit(record)
                yield from values

        self.format.copy(target, edited())

    def _groups(self) -> Iterator[tuple[list[Any], list[Record]]]:
        """Some of the file's values, with the records that they make."""
        numbers = count(1)
        if self._has_rows:  # all are held in memory, because a conversation's rows may be anywhere
            rows = list(self.format.values(MAX_TABLE_BYTES))
            found = self._conversations(rows)
            yield [row for _, row in rows], [self._record(key, own, next(numbers)) for key, own in found]
            return
        for place, value in self.format.values():
            dialogs = self._unwrapped(value)
            yield [value], [Record(dialog_id(one, next(numbers), self.keys), place, one) for one in dialogs]

    def _unwrapped(self, value: Any, depth: int = 0) -> list[Any]:
        """The dialogs in a value such as {"data": [...]}, or else the value itself."""
        key = turns_key(value, self.keys)
        inner = value[key] if key else value
        first = inner[0] if isinstance(inner, list) and inner else None
        if isinstance(first, dict) and is_dialog(first, self.keys) and not is_turn(self.keys.of(first)):
            return list(inner)
        if isinstance(value, dict) and depth < 2 and not is_dialog(value, self.keys):
            for one in value.values():
                if isinstance(one, list | dict) and (found := self._unwrapped(one, depth + 1))[0] is not one:
                    return found
        return [value]

    def _conversations(self, rows: list[Row]) -> list[tuple[Any, list[Row]]]:
        if isinstance(rows[0][1], str):
            return [(None, rows)]
        names = self._id_keys([row for _, row in rows if isinstance(row, dict)])
        groups: dict[Any, list[Row]] = {}
        key = None
        for place, row in rows:
            if not isinstance(row, dict):
                groups[object()] = [(place, row)]
                continue
            written = next((row[name] for name in names if row.get(name) not in (None, "")), "")
            # People who type a table write the id in a conversation's first row only.
            key = written if isinstance(written, int) else str(written).strip() or key
            groups.setdefault(key, []).append((place, row))
        ids = [key for key in groups if isinstance(key, str)]
        if any(map(_ROUNDED_ID.fullmatch, ids)) or (ids and all(map(_PADDED_ID.fullmatch, ids))):
            raise InputError(
                f"{self.path}: a spreadsheet has rounded the ids in {names[0]!r}, so conversations "
                "can't be told apart; export the log again, with that column as text"
            )
        return [(key if isinstance(key, str | int) else None, own) for key, own in groups.items()]

    def _id_keys(self, rows: list[dict[str, Any]]) -> list[str]:
        """Without a known id the rows are one dialog, unless another column may tell conversations apart."""
        fields = self.keys.of(dict.fromkeys(name for row in rows for name in row))
        names = fields["id"][:1]
        if names and plain_name(names[0]) == "id" and "id" not in self.keys.named:
            ids = [str(row.get(names[0]) or "").strip() for row in rows]
            if len(set(ids)) == len(ids) > 1 and all(ids) and (self._is_list or not is_round(fields)):
                names = []  # it numbers the messages
        if names or "id" in self.keys.named:
            return names
        read = {name for field in ("order", "role", "text", "caption", "picture") for name in fields[field]}
        read |= {*fields["question"], *fields["answer"]} if is_round(fields) else set()
        speakers = [str(value_in(row, (own := self.keys.of(row))["role"] + own["speaker"])) for row in rows]
        for name in [name for name in rows[0] if name not in read]:
            if _may_be_id(name, [str(row.get(name) or "") for row in rows], speakers):
                raise InputError(
                    f"{self.path} has no conversation_id, and {name!r} may tell its conversations apart; "
                    f"if so give --key id={name}, and if all is one conversation, --key id="
                )
        if len(rows) > 1 and not self._is_list:
            mend = "if a column says which rows belong together, call it conversation_id or use --key"
            warnings.warn(f"{self.path} is read as one dialog; {mend}", stacklevel=2)
        return []

    def _record(self, key: Any, rows: list[Row], number: int) -> Record:
        key, turns = number if key is None else key, [row for _, row in rows]
        for place, row in rows:
            if isinstance(row, BrokenRow | RecordError):
                return Record(key, place, row if isinstance(row, RecordError) else RecordError(_BROKEN_ROW))
        captions = (value_in(row, self.keys.of(row)["caption"]) for row in turns if isinstance(row, dict))
        return Record(key, rows[0][0], {"turns": turns, "caption": next(filter(None, captions), None)})


def _may_be_id(name: str, values: list[str], speakers: list[str]) -> bool:
    """An id recurs, doesn't only say who speaks, and has an id's name or stays the same for a while."""
    given, by_speaker = list(filter(None, values)), set(zip(speakers, values, strict=True))
    if not 1 < len(set(given)) < len(given) or len(by_speaker) == len(set(speakers)):
        return False
    runs = [len(list(run)) for _, run in groupby(values)]
    return bool(_ID_NAME.fullmatch(name)) or (len(runs) == len(set(given)) and min(runs) > 1)
