"""The user's cache of registered models, so that a champion is downloaded once and not by every command."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from viscoref.core.files import cache_folder, link_or_copy, remove, value_digest


def downloaded_once(download: Callable[[Path], Path], name: str, version: str, target: Path) -> Path:
    """Keep one version for each name. `target` gets a copy, which stays when a later one replaces it."""
    folder = cache_folder() / "models" / value_digest(name)[:16]
    try:
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock = FileLock(folder.with_suffix(".lock")).acquire()
    except OSError:  # a container may have no home that it can write to
        return download(target)
    with lock:
        if not (kept := folder / value_digest(version)[:16]).exists():
            remove(folder)
            (draft := folder / "draft").mkdir(parents=True)
            download(draft).rename(kept)
        return Path(
            shutil.copytree(
                kept, target / "model", copy_function=lambda one, to: link_or_copy(Path(one), Path(to))
            )
        )
