"""Files that a command writes where the user says. It replaces only what it wrote there itself."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viscoref.core.errors import InputError
from viscoref.core.files import cache_folder, file_digest, read_json, value_digest, write_json


@dataclass(frozen=True)
class Output:
    path: Path
    command: str  # with its flag, as in "resolve --draw"
    inputs: Mapping[Path, str]  # each with the words for it, such as "the log itself"
    overwrite: bool

    def check_place(self) -> None:
        """Refuse what not even --overwrite allows."""
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{self.path} is no file; name a new file")
        for one, words in self.inputs.items():
            if is_same_file(self.path, one):
                raise InputError(f"{self.path} is {words}; name a new file")

    def check(self) -> None:
        """Call this before the slow work, so that a slip is refused at once."""
        self.check_place()
        if self.overwrite or is_vacant(self.path) or self.last_written() == self._receipt():
            return
        raise InputError(
            f"{self.path} exists, and is not as `viscoref {self.command}` left it; "
            "name a new file, or replace it with --overwrite"
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The block writes the file, whole or not at all."""
        self.check()
        with as_private_as(self.inputs) as hidden:
            if hidden and self.path.exists():
                self.path.chmod(stat.S_IMODE(self.path.stat().st_mode) & ~hidden)
            yield
        self.remember()

    def remember(self) -> None:
        """Record the file as this command's own. If the cache can't be written, the next run only asks."""
        with suppress(OSError):
            write_json(self._receipt_file, self._receipt())

    def last_written(self) -> Any:
        """The receipt of what any command last wrote at this path, or None."""
        try:
            return read_json(self._receipt_file)
        except (OSError, ValueError):
            return None

    def _receipt(self) -> dict[str, Any]:
        return {"format": 1, "command": self.command, "digest": file_digest(self.path)}

    @property
    def _receipt_file(self) -> Path:
        return cache_folder() / "outputs" / f"{value_digest(str(self.path.resolve()))}.json"


def is_same_file(one: Path, other: Path) -> bool:
    """Under any two names, hard links among them. It need not exist yet."""
    return one.resolve() == other.resolve() or (one.exists() and other.exists() and one.samefile(other))


def is_vacant(path: Path) -> bool:
    """An empty file, as from `mktemp`, has nothing to lose."""
    return not path.exists() or not path.stat().st_size


def hidden_rights(inputs: Iterable[Path]) -> int:
    """All the rights of those who can't read every input."""
    modes = [one.stat().st_mode for one in inputs if one.is_file() or one.is_dir()]
    kinds = ((stat.S_IRGRP, stat.S_IRWXG), (stat.S_IROTH, stat.S_IRWXO))
    return sum(rights for may_read, rights in kinds if not all(mode & may_read for mode in modes))


def hidden_rights_within(folder: Path) -> int:
    return hidden_rights([folder, *(one for one in folder.rglob("*") if not one.name.startswith("."))])


def close_folder(folder: Path, hidden: int) -> None:
    """Take these rights away, which also covers what is in it already and what other programs put there."""
    folder.mkdir(0o777 & ~hidden, parents=True, exist_ok=True)
    with suppress(PermissionError):  # a file system that has no rights
        folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~hidden)


@contextmanager
def as_private_as(inputs: Iterable[Path]) -> Iterator[int]:
    """Hide all that the block makes from those who can't read every input. Yields the rights taken away."""
    hidden = hidden_rights(inputs)
    before = os.umask(0o077)  # the only way to read it
    os.umask(before | hidden)
    try:
        yield hidden
    finally:
        os.umask(before)
