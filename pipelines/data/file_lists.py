"""The paths in the acquire stage's lists.

A submitted job has the data in a copy. It lists the paths that the files have for the user, so that its
outputs are the user's own, and finds the copies again when it reads the lists.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from viscoref._core.errors import InputError
from viscoref._core.formats.catalog import DATA_FILES, PICTURE_FILES, DataFile, PictureFile
from viscoref._core.formats.manifest import read_manifest
from viscoref._core.paths import Workspace

File = TypeVar("File", DataFile, PictureFile)


def listed_path(workspace: Workspace, path: Path) -> str:
    """From the published folder, if it's in the workspace, so that the workspace can move."""
    users = _users(workspace)
    for theirs, ours in _copied(workspace).items():
        if path.is_relative_to(ours):
            path = theirs / path.relative_to(ours)
            break
    # A temporary experiment's copy of the workspace has no downloads.
    inside = path.is_relative_to(users.root) and not path.is_relative_to(users.downloads)
    return os.path.relpath(path, users.output("acquire")) if inside else str(path)


def data_files(workspace: Workspace) -> list[DataFile]:
    """Their paths are absolute, or from the acquire stage's output."""
    files = DATA_FILES.read(_list(workspace, "files.parquet"))
    return _located(workspace, files)


def picture_files(workspace: Workspace) -> list[PictureFile]:
    return _located(workspace, PICTURE_FILES.read(_list(workspace, "pictures.parquet")))


def _located(workspace: Workspace, files: list[File]) -> list[File]:
    if workspace.submitter:
        return [replace(file, path=_found(workspace, file.path)) for file in files]
    for path in {Path(file.path) for file in files if file.path.startswith(str(workspace.downloads))}:
        if not path.exists():
            raise InputError(
                f"{path} is missing, as after a download on a cluster; run `viscoref run --force acquire`"
            )
    return files


def _list(workspace: Workspace, name: str) -> Path:
    read_manifest(workspace.output("acquire"))  # says so if the stage hasn't run
    return workspace.output("acquire") / name


def _found(workspace: Workspace, listed: str) -> str:
    path = Path(os.path.normpath(_users(workspace).output("acquire") / listed))
    for theirs, ours in _copied(workspace).items():
        if path.is_relative_to(folder := os.path.normpath(theirs)):
            return str(ours / path.relative_to(folder))
    return listed


def _users(workspace: Workspace) -> Workspace:
    return Workspace(*[Path(workspace.submitter.root)] * 2) if workspace.submitter else workspace


def _copied(workspace: Workspace) -> dict[Path, Path]:
    if not workspace.submitter:
        return {}
    users = _users(workspace)
    return {
        users.downloads: workspace.downloads,
        users.root / workspace.settings.acquire.folder: workspace.data,
    }
