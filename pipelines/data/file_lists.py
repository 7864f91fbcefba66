"""The paths in the acquire stage's lists of files.

A submitted job works on a copy of the data. It lists the paths that the files have on the user's machine, so
that its outputs are valid there, and maps them back to its copies when it reads the lists.
"""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from viscoref.core.manifest import read_manifest
from viscoref.core.paths import Workspace
from viscoref.corpora.data_files import DATA_FILES, DataFile
from viscoref.corpora.picture_files import PICTURE_FILES, PictureFile

_DOWNLOADS = "/.viscoref/downloads/"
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
    if path.is_relative_to(original.downloads):  # a temporary experiment uses those of its home
        original = Workspace(original.home, original.home)
    return (
        os.path.relpath(path, original.output("acquire")) if path.is_relative_to(original.root) else str(path)
    )


def data_files(workspace: Workspace) -> list[DataFile]:
    """Return the listed data files. Their paths are absolute, or relative to the acquire stage's output."""
    files = DATA_FILES.read(_list_path(workspace, "files.parquet"))
    return _with_local_paths(workspace, files)


def picture_files(workspace: Workspace, wanted: Collection[str] | None = None) -> list[PictureFile]:
    files = PICTURE_FILES.read(_list_path(workspace, "pictures.parquet"))
    return _with_local_paths(workspace, [one for one in files if wanted is None or one.picture in wanted])


def _with_local_paths(workspace: Workspace, files: list[File]) -> list[File]:
    if workspace.submitter:
        return [replace(file, path=_path_in_job(workspace, file.path)) for file in files]
    if workspace.settings.acquire.source != "download":
        return files
    # Earlier releases listed them by the absolute paths that they had on the first machine.
    downloads = {file.path for file in files if _DOWNLOADS in file.path}
    local = {path: _download(workspace, path) for path in sorted(downloads)}
    return [replace(file, path=local[file.path]) if file.path in local else file for file in files]


def _download(workspace: Workspace, listed: str) -> str:
    """DVC carries no downloads, so a clone fetches each when it first needs it, as after a cluster's job."""
    if (workspace.output("acquire") / listed).is_file():  # a corpus's folder may be incomplete
        return listed
    from viscoref.pipelines.data.download import download
    from viscoref.pipelines.data.sources import corpus_sources, official_sources

    path, urls = workspace.downloads / listed.rpartition(_DOWNLOADS)[2], workspace.settings.acquire.urls
    for source in official_sources(urls, with_pictures=True, with_objects=True):
        if source.name == path.name:
            download(source, path.parent)
    for name, source in corpus_sources(path.name, urls).items() if path.parent != workspace.downloads else ():
        download(source, (path / name).parent)
    return str(path)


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
