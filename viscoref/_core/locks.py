"""Keeping two processes out of one piece of work. The lock ends with its process, however that ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from viscoref._core.errors import ResourceError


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
