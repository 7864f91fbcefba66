"""Tokens, tags and noun phrases for each distinct string."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from viscoref.core.errors import InputError
from viscoref.core.progress import warn
from viscoref.core.settings import AnalyseSettings
from viscoref.corpora.tables import ANALYSES, STRINGS, Row, shards
from viscoref.english.analysis import Analyser, Tagger
from viscoref.english.backends import load_analyser
from viscoref.pipelines.data.parsed_strings import read_parsed_strings
from viscoref.pipelines.data.string_buckets import STRING_BUCKETS
from viscoref.pipelines.runtime.addresses import Address, with_local_paths

# Few enough that the slow parsers lose little work when they are stopped.
STRINGS_IN_SHARD = {"lexicon": 16_000, "stanza": 2_000, "corenlp": 2_000}


@dataclass(frozen=True)
class BucketPart:
    name: str
    strings: Address  # one of ingest's folders
    previous: list[Address]  # the same bucket's analyses, from before the data changed
    number: int
    parts: int  # of the bucket

    def rows_of(self, table: pa.Table) -> pa.Table:
        return table.filter(table["id"].to_numpy() // STRING_BUCKETS % self.parts == self.number)


def count_strings(folder: Path) -> int:
    """A string counts once for each data file that has it."""
    return sum(len(STRINGS.read_arrow(path, ["id"])) for path in shards(folder))


def plan_parts(
    strings: Path, previous: Path, settings: AnalyseSettings, share: Callable[[Path], Address]
) -> dict[str, BucketPart]:
    """Divide each of ingest's buckets by its size alone, so that any number of workers gives one output."""
    planned = {}
    for folder in sorted(strings.glob("*")):
        parts = ceil(count_strings(folder) / STRINGS_IN_SHARD[settings.backend])
        bucket, earlier = share(folder), list(map(share, sorted(previous.glob(f"{folder.name}*.parquet"))))
        for number in range(parts):
            name = folder.name if parts == 1 else f"{folder.name}-{number:03d}"
            planned[name] = BucketPart(name, bucket, earlier, number, parts)
    return planned


@dataclass
class Analyse:
    settings: AnalyseSettings
    model_files: Mapping[str, Address]
    parsed_strings: Address | None  # if given, any other string gets only tokens and tags
    use_gpu: bool | None  # None: if its worker has one

    @cached_property
    def _analyser(self) -> Analyser:
        if self.settings.backend == "stanza":
            import torch

            from viscoref.models.gpu import choose_kernels

            choose_kernels()
            # Another number of threads rounds differently, which could change a tag.
            torch.set_num_threads(1)
        return load_analyser(with_local_paths(self.settings, self.model_files), self.use_gpu)

    @cached_property
    def _parsed(self) -> NDArray[np.int64] | None:
        return read_parsed_strings(self.parsed_strings.local) if self.parsed_strings else None

    def __call__(self, shard: BucketPart, output: Path) -> Counter[str]:
        strings = shard.rows_of(pa.concat_tables(map(STRINGS.read_arrow, shards(shard.strings.local))))
        texts = dict(zip(strings["id"].to_pylist(), strings["text"].to_pylist(), strict=True))
        ids = strings["id"].to_numpy()
        to_parse = ids if self._parsed is None else ids[np.isin(ids, self._parsed)]
        kept = _reusable(shard.previous, ids, to_parse)
        new, wanted = sorted(texts.keys() - set(kept["id"].to_pylist())), set(to_parse.tolist())
        rows = _parsed_rows(self._analyser, {one: texts[one] for one in new if one in wanted})
        rows += _tagged_rows(self._analyser, {one: texts[one] for one in new if one not in wanted})
        table = pa.concat_tables([pa.Table.from_pylist(rows, ANALYSES.schema), kept])
        table = table.sort_by("id").combine_chunks()
        ANALYSES.write_arrow(output / f"{shard.name}.parquet", table)
        tokens, phrases = (len(pc.list_flatten(table[name])) for name in ("tokens", "phrases"))
        return Counter(strings=len(table), tokens=tokens, phrases=phrases, parsed=len(wanted), new=len(new))


def _parsed_rows(analyser: Analyser, texts: Mapping[int, str]) -> list[Row]:
    analyses = analyser.analyse(list(texts.values())) if texts else []
    return [
        {"id": string, "text": text, **vars(analysis)}
        for (string, text), analysis in zip(texts.items(), analyses, strict=True)
    ]


def _tagged_rows(analyser: Analyser, texts: Mapping[int, str]) -> list[Row]:
    if not texts:
        return []
    assert isinstance(analyser, Tagger)
    return [
        {"id": string, "text": text, "tokens": analysis.tokens, "tags": analysis.tags, "phrases": None}
        for (string, text), analysis in zip(texts.items(), analyser.tag(list(texts.values())), strict=True)
    ]


def _reusable(previous: Sequence[Address], ids: NDArray[np.int64], to_parse: NDArray[np.int64]) -> pa.Table:
    """The earlier rows of these strings, if they have phrases exactly when phrases are wanted."""
    table = pa.concat_tables(
        [ANALYSES.schema.empty_table(), *(_previous_rows(one.local) for one in previous)]
    )
    earlier, has_phrases = table["id"].to_numpy(), table["phrases"].is_valid().to_numpy()
    return table.filter(np.isin(earlier, ids) & (np.isin(earlier, to_parse) == has_phrases))


def _previous_rows(path: Path) -> pa.Table:
    try:
        return ANALYSES.read_arrow(path).cast(ANALYSES.schema)
    except InputError:
        warn(f"the earlier {path} is damaged; its strings are analysed again")
        return ANALYSES.schema.empty_table()
