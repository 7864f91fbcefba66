"""A lock between processes. It is released when its process ends, even by a crash."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from viscoref.core.errors import ResourceError


@contextmanager
def exclusive(path: Path, if_held: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise ResourceError(f"{if_held}; wait for it to end") from error
    try:
        yield
    finally:
        lock.release()
