"""Taking a log's dialogs through a model one by one, and writing the log back with new turns."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import whole_file
from viscoref.dialogs.dialog import Dialog
from viscoref.dialogs.editing import put_back
from viscoref.dialogs.logs import Log, Record
from viscoref.dialogs.reading import dialog_of
from viscoref.dialogs.records import contents_of
from viscoref.resolving.results import LogResult


@dataclass(frozen=True)
class LogEntry:
    id: str | int
    place: str  # such as "line 3"
    dialog: Dialog | InputError

    def failed(self, error: InputError) -> LogResult[Any]:
        return LogResult(self.id, None, f"{self.place}: {error}")


def log_entries(
    path: str | Path, start: int, with_pictures: bool, keys: Mapping[str, str] | None = None
) -> Iterator[LogEntry]:
    """Yield every dialog after the first `start`."""
    log = Log(path, keys)
    for key, place, value in islice(log.records(), start, None):
        dialog: Dialog | InputError
        try:
            dialog = dialog_of(value, log.path, with_pictures, log.keys)
        except InputError as error:
            dialog = error
        yield LogEntry(key, place, dialog)


def write_rewritten_log(
    path: Path, results: Path, target: Path, keys: Mapping[str, str] | None = None
) -> None:
    """Copy the log with each turn as `results`, which has a line for each of its dialogs, rewrote it."""
    log = Log(path, keys)
    with results.open("rb") as lines, whole_file(target) as draft:

        def edit(record: Record) -> None:
            if not (line := lines.readline()):
                raise InputError(f"{path} has grown since it was resolved; run on a copy that stays as it is")
            if texts := json.loads(line).get("rewritten"):
                put_back(contents_of(record.value, log.keys).messages, texts)

        log.copy(draft, edit)
