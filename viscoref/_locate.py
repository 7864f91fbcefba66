"""Finding the model that a command should use. MLflow takes seconds to import, so only if it's needed."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from viscoref._errors import InputError
from viscoref._formats.model_info import INFO_FILE
from viscoref._settings import Task
from viscoref._workspace import MAIN_VARIANT, Workspace

CHAMPION = "champion"

# Two letters or more, because "C:/" is a drive.
_URI = re.compile(r"[a-z][a-z0-9+-]+:/")
_SERVER_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")


def registered_name(workspace: Workspace, task: Task) -> str:
    """The demo's models have their own names, so that on a shared server none replaces a real one."""
    return f"viscoref-{task}-demo" if workspace.synthetic else f"viscoref-{task}"


def model_folder(task: Task, model: str | Path | None) -> Path:
    if isinstance(model, str) and _URI.match(model):
        return unpackaged(_fetched(model))
    if model is not None:
        return unpackaged(Path(model).expanduser())
    workspace = Workspace.nearest()
    if workspace is None:
        raise InputError(f"{Path.cwd()} is in no workspace; go to one, or name a model with --model")
    if _may_have_champion(workspace):
        from viscoref.pipelines.registry import Registry

        registry = Registry(workspace, task)
        if champion := registry.champion():
            return unpackaged(registry.folder(champion))
    return workspace.output(f"train_{task}", MAIN_VARIANT)


def unpackaged(folder: Path) -> Path:
    """Of an MLflow model only the weights are read. The code that it carries is not run."""
    inside = sorted(folder.glob(f"artifacts/*/{INFO_FILE}")) if (folder / "MLmodel").is_file() else []
    return inside[0].parent if inside else folder


def _fetched(uri: str) -> Path:
    workspace = Workspace.nearest()
    # Left alone, MLflow would make an empty store in the current folder.
    if (
        uri.startswith(("models:", "runs:"))
        and not _has_server()
        and not (workspace and _store(workspace).exists())
    ):
        raise InputError(
            f"there is no MLflow store to look {uri} up in; go to its workspace, or set MLFLOW_TRACKING_URI"
        )

    from viscoref.pipelines.registry import fetch

    return fetch(uri, workspace.tracking_uri if workspace else None)


def _may_have_champion(workspace: Workspace) -> bool:
    if _has_server() or not _store(workspace).exists():
        return _has_server()
    try:
        with closing(sqlite3.connect(f"{_store(workspace).as_uri()}?mode=ro", uri=True)) as store:
            found = store.execute("SELECT 1 FROM registered_model_aliases WHERE alias = ?", [CHAMPION])
            return found.fetchone() is not None
    except sqlite3.Error:
        return True  # MLflow itself will say


def _has_server() -> bool:
    return any(map(os.environ.get, _SERVER_VARIABLES))


def _store(workspace: Workspace) -> Path:
    return workspace.mlflow / "mlflow.db"
