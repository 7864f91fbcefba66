"""Tables with one turn a row, as chat products export them, read as records of messages."""

import csv
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from viscoref.core.errors import RecordError
from viscoref.dialogs.chat_messages import ROLE_KEYS, TEXT_KEYS
from viscoref.dialogs.written_dialogs import DIALOG_KEYS, ID_KEYS, plain_name

# A column "id" may number the rows, so it comes last.
_ID_COLUMNS = (*ID_KEYS[1:], "conversation", "chat", "dialog", "id")
_PICTURE_COLUMNS = (*DIALOG_KEYS["picture"], "image_url")
_DELIMITERS = ",;\t"


class BrokenConversation(RecordError):
    def __init__(self, conversation_id: Any, message: str) -> None:
        super().__init__(message)
        self.record = {"id": conversation_id}


@dataclass(frozen=True)
class Columns:
    """The index of each column that is read."""

    id: int | None
    role: int
    text: int
    picture: int | None
    caption: int | None
    count: int


def find_columns(header: Sequence[str]) -> Columns | None:
    """None if the header doesn't name both a speaker's column and a text's."""
    names = list(map(plain_name, header))

    def index(choices: Sequence[str]) -> int | None:
        return next((names.index(choice) for choice in map(plain_name, choices) if choice in names), None)

    role, text = index(ROLE_KEYS), index(TEXT_KEYS)
    if role is None or text is None:
        return None
    return Columns(index(_ID_COLUMNS), role, text, index(_PICTURE_COLUMNS), index(["caption"]), len(names))


def table_delimiter(first_line: str) -> str | None:
    """The delimiter with which this line is the header of a table of turns, if there is one."""
    line = first_line[:10_000].partition("\r")[0].partition("\n")[0]
    return next((one for one in _DELIMITERS if find_columns(next(csv.reader([line], delimiter=one)))), None)


def conversations(rows: Sequence[Sequence[Any]], columns: Columns) -> Iterator[tuple[int, Any]]:
    """Yield each conversation's first row and its record, or a RecordError in place of the record.

    A conversation's rows need not be next to each other. Each message has its row's index under "row".
    """
    groups: dict[Any, list[int]] = {}
    key = None
    for number, row in enumerate(rows):
        if any(_cell(row, column) is not None for column in range(len(row))):
            # People who type a table write the id in a conversation's first row only.
            written = _cell(row, columns.id)
            key = key if written is None else written
            groups.setdefault(key, []).append(number)
    row_count = sum(map(len, groups.values()))
    if row_count > 2 and (columns.id is None or len(groups) == row_count):
        reading = "one dialog" if columns.id is None else "a dialog for each row"
        mend = "if a column says which rows belong together, name it conversation_id"
        warnings.warn(f"the table is read as {reading}; {mend}", stacklevel=2)
    for key, numbers in groups.items():
        yield numbers[0], _record(key, {number: rows[number] for number in numbers}, columns)


def _record(key: Any, rows: dict[int, Sequence[Any]], columns: Columns) -> dict[str, Any] | RecordError:
    messages = []
    for number, row in rows.items():
        if any(row[columns.count :]) or len(row) <= max(columns.role, columns.text):
            return BrokenConversation(
                key,
                f"a row has {len(row)} cells, and the header {columns.count}; "
                "put quotes round each text that holds the delimiter",
            )
        text, picture = row[columns.text], _cell(row, columns.picture)
        parts = [{"type": "text", "text": "" if text is None else str(text)}]
        parts += [] if picture is None else [{"type": "image", "image": picture}]
        messages.append({"role": row[columns.role], "content": parts, "row": number})
    caption = next(filter(None, (_cell(row, columns.caption) for row in rows.values())), None)
    return {"id": key, "caption": caption, "messages": messages}


def texts_by_row(record: dict[str, Any]) -> dict[int, str]:
    """The texts of a record that `conversations` gave, which may have been edited since."""
    return {message["row"]: message["content"][0]["text"] for message in record["messages"]}


def _cell(row: Sequence[Any], column: int | None) -> Any:
    value = row[column] if column is not None and column < len(row) else None
    return (value.strip() or None) if isinstance(value, str) else value
