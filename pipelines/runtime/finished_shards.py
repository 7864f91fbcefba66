"""Which of a stage's shards are finished, so that a stopped stage redoes only the others."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viscoref.core.errors import ResourceError, ViscorefError
from viscoref.core.progress import say, warn
from viscoref.pipelines.runtime.storage import Storage, transfer_all


@dataclass(frozen=True)
class FinishedShards:
    """Each shard has a folder of files, and beside it an entry with their sizes and its counts."""

    storage: Storage

    def make(self, name: str, write: Callable[[Path], Counter[str]]) -> None:
        """`write` puts the shard's files into the folder that it is given, and returns its counts."""
        place = self.storage / name
        with nullcontext(place.folder) if place.folder else tempfile.TemporaryDirectory() as folder:
            try:
                counts = write(Path(folder))
            except ViscorefError as error:
                self._store(Path(folder), place)  # it may name a file of rejects
                raise type(error)(str(error).replace(str(folder), place.uri)) from error
            entry = {"format": 1, "counts": counts, "sizes": self._store(Path(folder), place)}
        (self.storage / f"{name}.json").write(json.dumps(entry).encode())

    def unfinished(self, names: Iterable[str]) -> list[str]:
        sizes, names = self.storage.sizes(), list(names)
        waiting = [name for name in names if not self._entry(name, sizes)]
        if damaged := [name for name in waiting if f"{name}.json" in sizes]:
            warn(f"{self.storage / damaged[0]} is damaged; {len(damaged):,} such shards are made again")
        if len(waiting) < len(names):
            say(f"{len(names) - len(waiting):,} of {len(names):,} shards are kept from a stopped run")
        return waiting

    def gather(self, names: Iterable[str], output: Path) -> Counter[str]:
        """Put all the shards' files into `output`, and add their counts up."""
        sizes, counts, files = self.storage.sizes(), Counter[str](), list[tuple[str, str]]()
        for name in names:
            if not (entry := self._entry(name, sizes)):
                raise ResourceError(
                    f"the shard {name} did not reach {self.storage}; if the workers don't see that folder, "
                    "set VISCOREF_STORAGE"
                )
            counts.update(entry["counts"])
            files += [(f"{name}/{file}", file) for file in entry["sizes"]]
        transfer_all(lambda pair: (self.storage / pair[0]).get(output / pair[1]), files)
        return Counter(dict(sorted(counts.items())))

    def _entry(self, name: str, sizes: dict[str, int]) -> dict[str, Any] | None:
        try:
            entry = json.loads((self.storage / f"{name}.json").read() or b"")
        except ValueError:
            return None
        whole = all(sizes.get(f"{name}/{file}") == size for file, size in entry["sizes"].items())
        return dict(entry) if whole else None

    @staticmethod
    def _store(folder: Path, place: Storage) -> dict[str, int]:
        sizes = Storage.at(folder).sizes()
        if not place.folder:
            transfer_all(lambda file: (place / file).put(folder / file), sizes)
        return sizes
