"""Taking a log's dialogs through a model one by one, and writing the log back with new turns."""

import json
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import users_path, whole_file
from viscoref.dialogs.dialog import Dialog, turns_of
from viscoref.dialogs.logs import open_log
from viscoref.dialogs.reading import dialog_of, written_record
from viscoref.dialogs.turn_tables import BrokenConversation
from viscoref.dialogs.written_dialogs import dialog_id
from viscoref.resolving.results import LogResult


@dataclass(frozen=True)
class LogEntry:
    id: str | int
    place: str  # such as "line 3"
    dialog: Dialog | InputError

    def failed(self, error: InputError) -> LogResult[Any]:
        return LogResult(self.id, None, f"{self.place}: {error}")


def log_entries(path: str | Path, start: int, with_pictures: bool) -> Iterator[LogEntry]:
    """Yield every dialog after the first `start`. One that has no id gets its number, counted from 1."""
    path = users_path(path)
    for number, (place, record) in islice(enumerate(open_log(path).records(), 1), start, None):
        dialog: Dialog | InputError
        try:
            dialog = dialog_of(written_record(record), path, with_pictures)
        except InputError as error:
            dialog = error
        fields = record.record if isinstance(record, BrokenConversation) else record
        yield LogEntry(dialog_id(fields, number), place, dialog)


def write_rewritten_log(path: Path, results: Path, target: Path) -> None:
    """Copy the log with each turn as `results`, which has a line for each of its dialogs, rewrote it."""
    with results.open("rb") as lines, whole_file(target) as draft:

        def edit(record: Any) -> Any:
            if not (line := lines.readline()):
                raise InputError(f"{path} has grown since it was resolved; run on a copy that stays as it is")
            return _with_turns(record, json.loads(line), path)

        open_log(path).copy(draft, edit)


def _with_turns(record: Any, result: dict[str, Any], path: Path) -> Any:
    """The record with the result's turns, or None if none of them changed."""
    if "error" in result:
        return None
    written = written_record(deepcopy(record))
    old = [turn.text for turn in turns_of(dialog_of(written, path, with_picture=False))]
    for (holder, key), before, after in zip(written.sources, old, result["rewritten"], strict=True):
        if after != before:
            # The label, and any white space, stay round the text.
            opening, _, closing = holder[key].rpartition(before)
            holder[key] = f"{opening}{after}{closing}"
    if old == result["rewritten"]:
        return None
    return written.record["turns"] if isinstance(record, list) else written.record
