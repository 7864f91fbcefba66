"""The folder in which a stage works, and the record in it of what the work is for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from viscoref.core.files import read_json, value_digest, write_json
from viscoref.core.paths import PUBLISHED_FILE, Workspace
from viscoref.core.settings import Section
from viscoref.core.source_code import imported_code_digest
from viscoref.pipelines.runtime.recipes import STAGES_WITH_VERSIONS
from viscoref.pipelines.runtime.storage import Storage

_RECORD_FILE = "purpose.json"


def lock_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.lock")


def write_work_record(
    folder: Path, stage: str, settings: Section | None, inputs: Mapping[str, str], shared: str | None
) -> None:
    """`stage` is the stage's module. `shared` is where the rest of the work is, if it isn't in `folder`."""
    record = {
        "format": 1,
        "stage": stage,
        "code": imported_code_digest(stage),
        "settings": settings_digest(settings),
        "inputs": dict(inputs),
        "shared": shared,
    }
    write_json(folder / _RECORD_FILE, record)


def read_work_record(folder: Path) -> dict[str, Any] | None:
    """Return the folder's record, or None if the stage was stopped before it wrote one."""
    try:
        return dict(read_json(folder / _RECORD_FILE))
    except (OSError, ValueError):
        return None


def suits_this_code(record: Mapping[str, Any]) -> bool:
    stage = record["stage"]
    return stage in STAGES_WITH_VERSIONS or bool(record["code"] == imported_code_digest(stage))


def remove_published_work(workspace: Workspace) -> None:
    """In a job, a stage leaves its work in shared storage. Call this once its output is safe elsewhere."""
    if (published := workspace.state / PUBLISHED_FILE).exists():
        Storage.at(read_json(published)).remove()
        published.unlink()


def settings_digest(settings: Section | None) -> str:
    return value_digest(settings and settings.identity)
