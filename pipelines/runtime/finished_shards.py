"""Which of a stage's shards are finished, so that a stopped stage redoes only the others."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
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
            Path(folder).mkdir(parents=True, exist_ok=True)
            try:
                counts = write(Path(folder))
            except ViscorefError as error:
                self._store(Path(folder), place)  # it may name a file of rejects
                raise type(error)(str(error).replace(str(folder), place.uri)) from error
            self._enter(name, self._store(Path(folder), place), counts)

    def add(self, name: str, files: Mapping[str, bytes], counts: Counter[str]) -> None:
        """Store a shard that was made elsewhere."""
        for file, content in files.items():
            (self.storage / name / file).write(content)
        self._enter(name, {file: len(content) for file, content in files.items()}, counts)

    def unfinished(self, names: Collection[str]) -> list[str]:
        entries = self.entries()
        waiting = [name for name in names if name not in entries]
        if len(waiting) < len(names):
            say(f"{len(names) - len(waiting):,} of {len(names):,} shards are kept from a stopped run")
        return waiting

    def gather(self, names: Iterable[str], output: Path) -> Counter[str]:
        """Put these shards' files into `output`, and add their counts up."""
        entries, counts, files = self.entries(), Counter[str](), list[tuple[str, str]]()
        for name in names:
            if name not in entries:
                raise ResourceError(
                    f"the shard {name} did not reach {self.storage}; if the workers don't see that folder, "
                    "set VISCOREF_STORAGE"
                )
            counts.update(entries[name]["counts"])
            files += [(f"{name}/{file}", file) for file in entries[name]["sizes"]]
        transfer_all(lambda pair: (self.storage / pair[0]).get(output / pair[1]), files)
        return Counter(dict(sorted(counts.items())))

    def entries(self) -> dict[str, dict[str, Any]]:
        """The entry of each whole shard, by its name. A damaged shard loses its entry."""
        sizes = self.storage.sizes()
        names = [file.removesuffix(".json") for file in sizes if "/" not in file and file.endswith(".json")]
        found = dict(zip(names, transfer_all(partial(self._whole_entry, sizes), names), strict=True))
        if damaged := [name for name in names if not found[name]]:
            warn(f"{self.storage / damaged[0]} is damaged; {len(damaged):,} such shards are made again")
            transfer_all(lambda name: (self.storage / f"{name}.json").remove(), damaged)
        return {name: entry for name, entry in found.items() if entry}

    def _whole_entry(self, sizes: dict[str, int], name: str) -> dict[str, Any] | None:
        try:
            entry = json.loads((self.storage / f"{name}.json").read() or b"")
        except ValueError:
            return None
        whole = all(sizes.get(f"{name}/{file}") == size for file, size in entry["sizes"].items())
        return dict(entry) if whole else None

    def _enter(self, name: str, sizes: dict[str, int], counts: Counter[str]) -> None:
        entry = {"format": 1, "counts": counts, "sizes": sizes}
        (self.storage / f"{name}.json").write(json.dumps(entry).encode())

    @staticmethod
    def _store(folder: Path, place: Storage) -> dict[str, int]:
        sizes = Storage.at(folder).sizes()
        if not place.folder:
            transfer_all(lambda file: (place / file).put(folder / file), sizes)
        return sizes
