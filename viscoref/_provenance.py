"""Which code and which commit made a result."""

import subprocess
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from viscoref._files import file_digest, folder_digest, value_digest


def source_folders() -> dict[str, Path]:
    """By package. In a checkout they lie side by side, and in a wheel within the first."""
    specs = map(find_spec, ("viscoref", "viscoref.models", "viscoref.pipelines", "viscoref.stages"))
    return {spec.name: Path(spec.origin).parent for spec in specs if spec and spec.origin}


@cache
def code_digest() -> str:
    return value_digest([folder_digest(folder, "*.py") for folder in source_folders().values()])


def recipe_digest(settings: Any, modules: Sequence[str], libraries: Sequence[str]) -> str:
    """Of all that decides a picture's or a string's result, apart from itself."""
    specs = [find_spec(f"viscoref.{name}") for name in modules]
    paths = [Path(spec.origin) for spec in specs if spec and spec.origin]
    code = [
        folder_digest(one.parent, "*.py") if one.stem == "__init__" else file_digest(one) for one in paths
    ]
    return value_digest(settings, code, list(map(version, libraries)))[:16]


def git(folder: Path, *arguments: str) -> str | None:
    """What the command prints, or None if it fails or git isn't installed."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        return None
    return done.stdout.strip() if done.returncode == 0 else None


def is_under_git(folder: Path) -> bool:
    """False too inside a repository that ignores the folder."""
    return (
        git(folder, "rev-parse", "--git-dir") is not None and git(folder, "check-ignore", "dvc.yaml") is None
    )


def commit_of(folder: Path) -> str | None:
    return git(folder, "rev-parse", "--verify", "HEAD") if is_under_git(folder) else None


def git_tags(folder: Path) -> dict[str, str]:
    """For an MLflow run."""
    commit = commit_of(folder)
    changes = commit and git(folder, "status", "--porcelain", "--untracked-files=no", "--", ".", ":!dvc.lock")
    return {
        "mlflow.source.git.commit": commit or "none",
        "uncommitted_changes": str(bool(changes)).lower() if commit else "unknown",
    }
