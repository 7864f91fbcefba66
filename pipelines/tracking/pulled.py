"""The copy of the champions that DVC carries between clones, each of which has its own MLflow store."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from viscoref.core.errors import InputError
from viscoref.core.paths import Workspace

POINTER_FILE, RECORD_FILE = "champions.dvc", "record.json"
PACKAGED = "model"  # in a champion's folder


class ChampionsRecord(BaseModel):
    format: Literal[1] = 1
    time: str = ""
    champions: dict[str, str] = {}  # each one's digest, by the name of its folder
    judged: list[str] = []  # the digests of the models that have had their contest
    frozen: str = ""  # the frozen sets' digest


def champions_folder(workspace: Workspace) -> Path:
    return workspace.output("champions")


def known_time_file(workspace: Workspace) -> Path:
    """Holds the time of the latest record that this clone has written or adopted."""
    return workspace.retraining / "champions_time"


def read_record(workspace: Workspace) -> ChampionsRecord:
    path = champions_folder(workspace) / RECORD_FILE
    try:
        return ChampionsRecord.model_validate_json(path.read_bytes()) if path.exists() else ChampionsRecord()
    except ValueError as error:
        raise InputError(
            f"{path} is damaged or from a later viscoref; `dvc pull --force {POINTER_FILE}`"
        ) from error


def pulled_record(workspace: Workspace) -> ChampionsRecord | None:
    """The record, if it came from another clone and is later than all that this one knows."""
    record, known = read_record(workspace), known_time_file(workspace)
    if not (record.time or known.exists()) and (workspace.root / POINTER_FILE).exists():
        raise InputError(f"the champions of {workspace.root} are still in DVC's remote; run `dvc pull`")
    return record if record.time > (known.read_text() if known.exists() else "") else None
