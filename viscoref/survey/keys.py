"""A batch's key: its dialogs, what each survey asks, and the checkpoints' answers. Workers never get it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from viscoref.core.errors import InputError
from viscoref.english.analysis import Span
from viscoref.survey.dialogs import SurveyDialog

KEY_FILE = "key.json"


@dataclass(frozen=True)
class Question:
    dialog: str
    word: int
    expected: Span | None = None  # for the checkpoint only


class Key(BaseModel):
    format: Literal[1] = 1
    dialogs: dict[str, SurveyDialog] = {}  # the checkpoints' too
    surveys: dict[str, list[Question]] = {}

    def real_dialogs(self) -> list[SurveyDialog]:
        asked = (one.dialog for questions in self.surveys.values() for one in questions if not one.expected)
        return [self.dialogs[key] for key in dict.fromkeys(asked)]


def batch_folders(folder: Path) -> dict[int, Path]:
    numbers = {path: path.name.removeprefix("batch-") for path in sorted(folder.glob("batch-*/"))}
    return {int(number): path for path, number in numbers.items() if number.isdecimal()}


def write_key(batch: Path, key: Key) -> None:
    (batch / KEY_FILE).write_text(key.model_dump_json(), encoding="utf-8")


def read_keys(folder: Path) -> Key:
    """The keys of all the folder's batches as one."""
    merged = Key()
    for batch in batch_folders(folder).values():
        key = _read_key(batch / KEY_FILE)
        # Answers are offsets, so they can't be pooled over two analyses of one dialog.
        if twice := merged.dialogs.keys() & key.dialogs.keys():
            raise InputError(f"{batch} repeats {min(twice)} of an earlier batch; move it to another folder")
        merged.dialogs |= key.dialogs
        merged.surveys |= key.surveys
    return merged


def _read_key(path: Path) -> Key:
    try:
        values = json.loads(path.read_bytes())
        if values["format"] != 1:
            raise InputError(f"{path} has format {values['format']}, from a later release; upgrade viscoref")
        key = Key.model_validate(values)
        if any(one.dialog not in key.dialogs for questions in key.surveys.values() for one in questions):
            raise ValueError("a question has no dialog")
    except (FileNotFoundError, ValidationError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged, and answers need it; restore it") from error
    return key
