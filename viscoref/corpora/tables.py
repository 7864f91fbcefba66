"""The Parquet tables that stages exchange. Each file carries its table's name and format version."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any, Generic

import pyarrow as pa
import pyarrow.parquet as pq

from viscoref.core.errors import InputError
from viscoref.core.files import whole_file
from viscoref.core.rejects import Record
from viscoref.corpora.records import CorefDialog, Dialog, Pronoun, PronounType, Round
from viscoref.corpora.visdial import Relevance
from viscoref.english.analysis import Span

SHARD_ROWS = 1000
Row = dict[str, Any]

_SPANS = pa.list_(pa.list_(pa.int32()))
_WORDS = pa.list_(pa.string())


@dataclass(frozen=True)
class Table(Generic[Record]):
    name: str
    version: int
    columns: dict[str, Any]
    to_row: Callable[[Record], Row]
    from_row: Callable[[Row], Record]
    older_versions: tuple[int, ...] = ()  # that can still be read

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.columns, metadata={"viscoref.table": f"{self.name}/{self.version}"})

    def write(self, path: Path, records: Iterable[Record]) -> None:
        self.write_arrow(path, pa.Table.from_pylist([self.to_row(record) for record in records], self.schema))

    def write_arrow(self, path: Path, table: pa.Table) -> None:
        with whole_file(path) as draft:
            pq.write_table(table, draft, compression="zstd")

    def write_shards(self, folder: Path, stem: str, records: Iterable[Record]) -> int:
        remaining, total = iter(records), 0
        for number in count():
            shard = list(islice(remaining, SHARD_ROWS))
            if not shard:
                break
            self.write(folder / f"{stem}-{number:05d}.parquet", shard)
            total += len(shard)
        return total

    def open(self, path: Path) -> pq.ParquetFile:
        try:
            file = pq.ParquetFile(path)
        except (OSError, pa.ArrowInvalid) as error:
            raise _damaged(path) from error
        found = (file.schema_arrow.metadata or {}).get(b"viscoref.table", b"unknown").decode()
        if found not in (f"{self.name}/{version}" for version in (self.version, *self.older_versions)):
            raise InputError(f"{path} has format {found}, not {self.name}/{self.version}; upgrade viscoref")
        return file

    def read_arrow(self, path: Path, columns: list[str] | None = None) -> pa.Table:
        with self.open(path) as file:
            try:
                return file.read(columns)
            except (OSError, pa.ArrowInvalid) as error:
                raise _damaged(path) from error

    def read(self, path: Path) -> list[Record]:
        return [self.from_row(row) for row in self.read_arrow(path).to_pylist()]

    def read_folder(self, folder: Path) -> Iterator[Record]:
        for path in shards(folder):
            yield from self.read(path)


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged; `dvc checkout --force dvc.yaml` restores it")


def shards(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.parquet"))


def plain_table(
    name: str, version: int, columns: dict[str, Any], older_versions: tuple[int, ...] = ()
) -> Table[Row]:
    return Table[Row](name, version, columns, dict, dict, older_versions)


def spans(pairs: list[list[int]]) -> list[Span]:
    return [(first, last) for first, last in pairs]


def _coref_dialog(row: Row) -> CorefDialog:
    if row["caption_phrases"] is not None:
        row["caption_phrases"] = spans(row["caption_phrases"])
    if row["clusters"] is not None:
        row["clusters"] = [spans(cluster) for cluster in row["clusters"]]
    if row["pronouns"] is not None:
        row["pronouns"] = [
            Pronoun(
                found["word"],
                PronounType(found["type"]),
                spans(found["candidates"]),
                spans(found["antecedents"]),
                found["not_discussed"],
            )
            for found in row["pronouns"]
        ]
    return CorefDialog(**row)


_ROUND = {
    "question": pa.string(),
    "answer": pa.string(),
    "options": pa.list_(pa.int64()),
    "true_option": pa.int16(),
}
DIALOGS = Table[Dialog](
    "dialogs",
    1,
    {"picture": pa.string(), "caption": pa.string(), "rounds": pa.list_(pa.struct(_ROUND))},
    lambda dialog: vars(dialog) | {"rounds": [vars(round_) for round_ in dialog.rounds]},
    lambda row: Dialog(row["picture"], row["caption"], [Round(**round_) for round_ in row["rounds"]]),
)


def without_options(shard: Path) -> list[Dialog]:
    """Read a shard's dialogs without their answer options, which make up nearly all of its size."""
    columns = ["picture", "caption", "rounds.list.element.question", "rounds.list.element.answer"]
    return [DIALOGS.from_row(row) for row in DIALOGS.read_arrow(shard, columns).to_pylist()]


_PRONOUN = {
    "word": pa.int32(),
    "type": pa.int8(),
    "candidates": _SPANS,
    "antecedents": _SPANS,
    "not_discussed": pa.bool_(),
}
COREF_DIALOGS = Table[CorefDialog](
    "coref_dialogs",
    1,
    {
        "key": pa.string(),
        "source": pa.string(),
        "picture": pa.string(),
        "sentences": pa.list_(_WORDS),
        "speakers": _WORDS,
        "caption_phrases": _SPANS,
        "objects": pa.list_(pa.int16()),
        "pronouns": pa.list_(pa.struct(_PRONOUN)),
        "clusters": pa.list_(_SPANS),
    },
    asdict,
    _coref_dialog,
)

RELEVANCE = Table[Relevance](
    "relevance",
    1,
    {"picture": pa.string(), "round_id": pa.int16(), "relevance": pa.list_(pa.float64())},
    asdict,
    lambda row: Relevance(**row),
)

STRINGS = plain_table("strings", 1, {"id": pa.int64(), "text": pa.string()})
# `phrases` is null for a string that was only tagged. In version 1 it never is.
ANALYSES = plain_table(
    "analyses",
    2,
    {"id": pa.int64(), "text": pa.string(), "tokens": _SPANS, "tags": _WORDS, "phrases": _SPANS},
    older_versions=(1,),
)
ANSWER_COUNTS = plain_table("answer_counts", 1, {"id": pa.int64(), "count": pa.int32()})
