"""Sharing ingest among workers: each takes a whole file, or a part of a large VisDial training file.

Only the file decides where it is cut, so the output doesn't depend on the number of workers.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from viscoref.core.errors import InputError
from viscoref.core.files import remove
from viscoref.core.rejects import Rejection, set_aside
from viscoref.core.resources import processes_for
from viscoref.core.settings import IngestSettings
from viscoref.corpora.data_files import DataFile
from viscoref.corpora.tables import DIALOGS, SHARD_ROWS, plain_table
from viscoref.corpora.visdial import StringUses, VisDialFile
from viscoref.pipelines.data.ingest import Ingest
from viscoref.pipelines.data.string_buckets import store_strings
from viscoref.pipelines.data.visdial_cutting import cut_visdial, dialogs_in
from viscoref.pipelines.runtime.addresses import Address
from viscoref.pipelines.runtime.beam import Beam
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.steps import run_step

LARGE_FILE_BYTES = 16 << 20
_BYTES_PER_SECOND = 10e6
# What a part leaves for joining it to the others. It is removed before the output is published.
_NOTES_FOLDER = "parts"
_NOTES = plain_table(
    "part_notes",
    1,
    {"captions": pa.list_(pa.string()), "table_entries": pa.binary(), "reasons": pa.list_(pa.string())},
)


@dataclass(frozen=True)
class _Part:
    file: DataFile
    original: Path
    head: Address  # has the string tables
    text: Address
    number: int

    @property
    def name(self) -> str:
        return f"{self.file.name}-{self.number:05d}"


_Shard = _Part | tuple[DataFile, Address]


@dataclass
class IngestParts:
    whole_files: Ingest
    _heads: dict[str, VisDialFile] = field(default_factory=dict)  # the latest only, to bound the memory

    def __call__(self, shard: _Shard, output: Path) -> Counter[str]:
        if not isinstance(shard, _Part):
            return self.whole_files(shard, output)
        name, head, text = shard.file.name, shard.head.local, shard.text.local
        with _named_as(shard.original, head, text):
            if name not in self._heads:
                self._heads = {name: VisDialFile(head)}
            records = list(self._heads[name].records_of(dialogs_in(text, is_head=not shard.number)))
        if kept := [one for one in records if not isinstance(one, Rejection)]:
            DIALOGS.write(output / "dialogs" / "train" / f"{shard.name}.parquet", kept)
        reasons = [one.reason if isinstance(one, Rejection) else None for one in records]
        notes = vars(self._heads[name].take_uses()) | {"reasons": reasons}
        _NOTES.write(output / _NOTES_FOLDER / f"{shard.name}.parquet", [notes])
        return Counter({f"{name}/kept": len(kept), f"{name}/rejected": len(records) - len(kept)})


def ingest_files(
    files: Sequence[DataFile],
    paths: Mapping[str, Path],
    settings: IngestSettings,
    finished: FinishedShards,
    scratch: Path,
    output: Path,
) -> Counter[str]:
    """Fill `output`, and return each file's counts. `paths` has each file's path by its name."""
    sizes = {name: path.stat().st_size for name, path in paths.items()}
    beam = Beam(processes_for(sum(sizes.values()) / _BYTES_PER_SECOND))
    cut = {
        file.name: parts
        for file in files
        if (file.kind, file.split) == ("visdial", "train") and sizes[file.name] >= LARGE_FILE_BYTES
        if (parts := _parts(file, paths[file.name], scratch / "cut" / file.name, beam))
    }
    # Whole files come first, so that the small parts fill the time that they take.
    shards: dict[str, _Shard] = {
        file.name: (file, beam.share(paths[file.name])) for file in files if file.name not in cut
    }
    shards |= {f"part-{part.name}": part for parts in cut.values() for part in parts}
    step = IngestParts(Ingest(settings.max_rejected_share))
    counts = run_step(step, shards, finished, beam, output)
    for parts in cut.values():
        _join(parts, output, settings.max_rejected_share)
    remove(output / _NOTES_FOLDER)
    return counts


def _parts(file: DataFile, path: Path, folder: Path, beam: Beam) -> list[_Part]:
    """The list is empty if the file has too few dialogs to be cut."""
    texts = cut_visdial(path, folder, SHARD_ROWS)
    addresses = list(map(beam.share, texts)) if len(texts) > 1 else []
    return [_Part(file, path, addresses[0], text, number) for number, text in enumerate(addresses)]


def _join(parts: Sequence[_Part], output: Path, max_rejected_share: float) -> None:
    """Write the file's strings and rejects, as reading it whole would."""
    file, head = parts[0].file, VisDialFile(parts[0].head.path)
    reasons: list[str | None] = []
    for part in parts:
        (notes,) = _NOTES.read(output / _NOTES_FOLDER / f"{part.name}.parquet")
        reasons += notes.pop("reasons")
        head.add_uses(StringUses(**notes))
    rejections = [Rejection(f"dialog {number}", one) for number, one in enumerate(reasons, 1) if one]
    rejects = output / "rejects" / f"{file.name}.jsonl"
    set_aside(rejections, len(reasons), parts[0].original.name, rejects, "ingest", max_rejected_share)
    store_strings(head.used_strings(), output, file.name)


@contextmanager
def _named_as(original: Path, *parts: Path) -> Iterator[None]:
    """A message must name the user's file, and not our part of it."""
    try:
        yield
    except InputError as error:
        message = str(error)
        for part in parts:
            message = message.replace(str(part), str(original))
        raise InputError(message) from error
