"""Queries to DVC that the client and the job share. DVC's commands can't answer them, so they use its API."""

from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro

from viscoref.core.errors import ViscorefError


@contextmanager
def dvc_repo(root: Path) -> Iterator[Any]:
    try:
        with chdir(root), Repo(str(root)) as repo:  # DVC looks for targets in the current folder
            yield repo
    except DvcException as error:
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise ViscorefError(f"DVC: {error}{cause}") from error


def planned_stages(repo: Any, targets: Sequence[str]) -> list[str]:
    """The targets and all that they need, in the order in which they run."""
    stages = collect_stages(repo, list(targets) or ["dvc.yaml"])
    return [stage.addressing for stage in plan_repro(get_active_graph(repo.index.graph), stages)]


def loose_files(repo: Any, except_for: str | None = None) -> set[str]:
    """The files that stages depend on but that no stage makes.

    Examples are a checkout's source code, and the scores of a variant that is switched off.
    """
    root, made = Path(repo.root_dir), {Path(output.fs_path) for output in repo.index.outs}
    folders = {Path(one.fs_path) for one in repo.index.deps if one.def_path != except_for and one.is_in_repo}
    found = (
        Path(file)
        for folder in folders
        if folder.exists() and made.isdisjoint([folder, *folder.parents])
        for file in (repo.dvcignore.find(repo.fs, str(folder)) if folder.is_dir() else [folder])
    )
    return {file.relative_to(root).as_posix() for file in found if made.isdisjoint([file, *file.parents])}
