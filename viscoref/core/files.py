"""Atomic file writes, and digests of files and values."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `target` only if the block succeeds, and keeps its rights."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        if target.is_file():
            draft.touch(0o600)
        yield draft
        keep_rights(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.strerror and error.filename in (None, str(draft)):
            error.filename = str(target)
        raise
    finally:
        draft.unlink(missing_ok=True)


def keep_rights(replaced: Path, new: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # the second for a file system that has no rights
        shutil.copymode(replaced, new)
        os.chown(new, -1, replaced.stat().st_gid)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # another file system, or one without links
        shutil.copyfile(source, target)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "viscoref")


def write_json(target: Path, value: Any) -> None:
    with whole_file(target) as draft:
        draft.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def folder_digest(folder: Path, pattern: str = "*") -> str:
    files = sorted(path for path in folder.rglob(pattern) if path.is_file())
    return value_digest([(path.relative_to(folder).as_posix(), file_digest(path)) for path in files])


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def value_digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def seed_from(*values: Any) -> int:
    """A seed that is the same in every process, which `hash` is not."""
    return int(value_digest(*values)[:15], 16)


def users_path(written: str | Path) -> Path:
    """Expand "~". Unlike Path.expanduser, this accepts a file whose name only starts with it."""
    return Path(os.path.expanduser(written))  # noqa: PTH111
