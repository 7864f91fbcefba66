"""Looking up a string and its analysis by id: stored ones in training, fresh ones in prediction."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from viscoref.core.errors import InputError
from viscoref.corpora.tables import ANALYSES, shards, spans
from viscoref.english.analysis import Analyser, Analysis, tags_of


class Strings(Protocol):
    def lookup(self, ids: Sequence[int]) -> list[tuple[str, Analysis]]: ...


class StoredStrings:
    """The analyse stage's output. It stays in Arrow's form, a tenth the size of Python's.

    Only the strings of selected or labelled dialogs are sure to have their phrases.
    """

    def __init__(self, folder: Path, columns: list[str] | None = None) -> None:
        self._folder = folder
        parts = [ANALYSES.read_arrow(path, columns) for path in shards(folder)]
        self._table = pa.concat_tables(parts or [ANALYSES.schema.empty_table()]).combine_chunks()
        ids = self._table["id"].to_numpy()
        self._rows = np.argsort(ids)  # sorting the table itself would copy it
        self._ids = ids[self._rows]

    def lookup(self, ids: Sequence[int]) -> list[tuple[str, Analysis]]:
        return [
            (row["text"], Analysis(spans(row["tokens"]), row["tags"], spans(row["phrases"] or [])))
            for row in self._take(ids).to_pylist()
        ]

    def count_phrases(self, ids: Sequence[int]) -> int:
        phrases = self._take(ids)["phrases"].combine_chunks()
        if phrases.null_count:
            # An older workspace's dvc.yaml doesn't rerun analyse when the selection changes.
            raise InputError(
                f"{self._folder} was parsed for another selection of dialogs; add select to analyse's params "
                "in dvc.yaml, and run `viscoref run`"
            )
        return len(phrases.flatten())

    def _take(self, ids: Sequence[int]) -> pa.Table:
        wanted = np.array(ids, dtype=np.int64)
        rows = np.searchsorted(self._ids, wanted)
        if (rows == len(self._ids)).any() or (self._ids[rows] != wanted).any():
            raise InputError(f"{self._folder} doesn't match the ingested dialogs; run `viscoref run`")
        return self._table.take(self._rows[rows])


class FreshStrings:
    """For the ranker, which reads tags but no phrases."""

    def __init__(self, texts: Mapping[int, str], analyser: Analyser) -> None:
        self._texts, self._analyser = texts, analyser

    def lookup(self, ids: Sequence[int]) -> list[tuple[str, Analysis]]:
        texts = [self._texts[string] for string in ids]
        return list(zip(texts, tags_of(texts, self._analyser), strict=True))
