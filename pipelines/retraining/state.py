"""What retraining keeps in the workspace: its lock, its history, and what it last ran on."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from viscoref.core.files import file_digest, value_digest, whole_file
from viscoref.core.locks import exclusive
from viscoref.core.paths import Workspace
from viscoref.core.source_code import code_digest
from viscoref.corpora.catalog import walk
from viscoref.pipelines.runtime.unwatched_inputs import unwatched_inputs

_FORMAT = 1


class RetrainingState:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.retraining
        self._last_inputs = self.folder / "last_inputs"

    def lock(self) -> AbstractContextManager[None]:
        return exclusive(
            self.folder / "lock", f"another retrain or rollback is running in {self._workspace.root}"
        )

    def inputs(self) -> str:
        """Return a fingerprint of the data, settings, DAG, code, tracking URI and DVC remotes.

        Data files are compared by size and modification time, because reading 21 GB of pictures is slow.
        """
        workspace = self._workspace
        paths = sorted(walk(workspace.data)) if workspace.data.is_dir() else []
        files = [(str(path.relative_to(workspace.data)), _stamp(path)) for path in paths]
        plan = workspace.settings.model_dump(), file_digest(workspace.root / "dvc.yaml"), code_digest()
        # Adding a DVC remote is a change too, after which a run puts the data under DVC.
        places = workspace.tracking_uri, _stamp(workspace.root / ".dvc" / "config")
        return f"{_FORMAT} {value_digest(files, plan, unwatched_inputs(workspace), places)}\n"

    def has_run_on(self, inputs: str) -> bool:
        return self._last_inputs.is_file() and self._last_inputs.read_bytes() == inputs.encode()

    def mark_run_on(self, inputs: str) -> None:
        with whole_file(self._last_inputs) as draft:
            draft.write_bytes(inputs.encode())

    def record(self, event: Mapping[str, Any]) -> None:
        with (self.folder / "history.jsonl").open("a", encoding="utf-8") as history:
            history.write(json.dumps({"format": _FORMAT, "time": now(), **event}) + "\n")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _stamp(path: Path) -> tuple[int, int] | None:
    # A link to nothing, or a file that was moved away just now.
    found = path.stat() if path.exists() else None
    return (found.st_size, found.st_mtime_ns) if found else None
