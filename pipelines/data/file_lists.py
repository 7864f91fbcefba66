"""The paths in the acquire stage's lists of files.

A submitted job works on a copy of the data. It lists the paths that the files have on the user's machine, so
that its outputs are valid there, and maps them back to its copies when it reads the lists.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from viscoref.core.errors import InputError
from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.corpora.data_files import DATA_FILES, DataFile
from viscoref.corpora.picture_files import PICTURE_FILES, PictureFile

File = TypeVar("File", DataFile, PictureFile)


def listed_path(workspace: Workspace, path: Path) -> str:
    """Return the path to store in a list.

    A path inside the workspace is made relative to the acquire stage's output, so that the workspace can be
    moved. Any other path stays absolute.
    """
    original = _submitters_workspace(workspace)
    for original_folder, copied_folder in _copied_folders(workspace).items():
        if path.is_relative_to(copied_folder):
            path = original_folder / path.relative_to(copied_folder)
            break
    # A temporary experiment's copy of the workspace has no downloads.
    inside = path.is_relative_to(original.root) and not path.is_relative_to(original.downloads)
    return os.path.relpath(path, original.output("acquire")) if inside else str(path)


def data_files(workspace: Workspace) -> list[DataFile]:
    """Return the listed data files. Their paths are absolute, or relative to the acquire stage's output."""
    files = DATA_FILES.read(_list_path(workspace, "files.parquet"))
    return _with_local_paths(workspace, files)


def picture_files(workspace: Workspace) -> list[PictureFile]:
    return _with_local_paths(workspace, PICTURE_FILES.read(_list_path(workspace, "pictures.parquet")))


def _with_local_paths(workspace: Workspace, files: list[File]) -> list[File]:
    if workspace.submitter:
        return [replace(file, path=_path_in_job(workspace, file.path)) for file in files]
    for path in {Path(file.path) for file in files if file.path.startswith(str(workspace.downloads))}:
        if not path.exists():
            raise InputError(
                f"{path} is missing, as after a download on a cluster; run `viscoref run --force acquire`"
            )
    return files


def _list_path(workspace: Workspace, name: str) -> Path:
    read_manifest(workspace.output("acquire"))  # raises if the stage hasn't run
    return workspace.output("acquire") / name


def _path_in_job(workspace: Workspace, listed: str) -> str:
    path = Path(os.path.normpath(_submitters_workspace(workspace).output("acquire") / listed))
    for original_folder, copied_folder in _copied_folders(workspace).items():
        if path.is_relative_to(folder := os.path.normpath(original_folder)):
            return str(copied_folder / path.relative_to(folder))
    return listed


def _submitters_workspace(workspace: Workspace) -> Workspace:
    return Workspace(*[Path(workspace.submitter.root)] * 2) if workspace.submitter else workspace


def _copied_folders(workspace: Workspace) -> dict[Path, Path]:
    if not workspace.submitter:
        return {}
    original = _submitters_workspace(workspace)
    return {
        original.downloads: workspace.downloads,
        original.root / workspace.settings.acquire.folder: workspace.data,
    }
