"""Which git commit made a result, and who ran it."""

import getpass
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> str | None:
    """What the command prints, or None if it fails or git isn't installed."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        return None
    return done.stdout.strip() if done.returncode == 0 else None


def is_under_git(folder: Path) -> bool:
    """Whether the folder is in a git repository that doesn't ignore it."""
    return (
        git(folder, "rev-parse", "--git-dir") is not None and git(folder, "check-ignore", "dvc.yaml") is None
    )


def commit_of(folder: Path) -> str | None:
    return git(folder, "rev-parse", "--verify", "HEAD") if is_under_git(folder) else None


def git_tags(folder: Path) -> dict[str, str]:
    """MLflow tags that give the user, the folder's commit, and whether it has uncommitted changes."""
    commit = commit_of(folder)
    changes = commit and git(folder, "status", "--porcelain", "--untracked-files=no", "--", ".", ":!dvc.lock")
    return {
        "mlflow.user": git(folder, "config", "user.name") or _login(),
        "mlflow.source.git.commit": commit or "none",
        "uncommitted_changes": str(bool(changes)).lower() if commit else "unknown",
    }


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
