"""Tokens, tags and noun phrases for each distinct string."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from viscoref._core.errors import InputError
from viscoref._core.formats.tables import ANALYSES, STRINGS
from viscoref._core.progress import warn
from viscoref._core.settings import AnalyseSettings
from viscoref._core.text.backends import load_analyser
from viscoref.pipelines.runtime.addresses import Address, with_local_paths
from viscoref.pipelines.runtime.beam import Step


@dataclass(frozen=True)
class Bucket:
    strings: Address  # one of ingest's folders
    previous: Address | None  # the same bucket's analyses, from before the data changed


@dataclass
class Analyse(Step[Bucket]):
    settings: AnalyseSettings
    model_files: Mapping[str, Address]

    def setup(self) -> None:
        self._analyser = load_analyser(with_local_paths(self.settings, self.model_files))

    def process(self, shard: Bucket, output: Path) -> Counter[str]:
        texts = {row["id"]: row["text"] for row in STRINGS.read_folder(shard.strings.local)}
        kept = _previous_analyses(shard.previous.local if shard.previous else None)
        kept = kept.filter(pc.is_in(kept["id"], pa.array(list(texts), pa.int64())))
        new = sorted(texts.keys() - set(kept["id"].to_pylist()))
        analyses = self._analyser.analyse([texts[string] for string in new]) if new else []
        rows = [
            {"id": string, "text": texts[string], **vars(analysis)}
            for string, analysis in zip(new, analyses, strict=True)
        ]
        table = pa.concat_tables([pa.Table.from_pylist(rows, ANALYSES.schema), kept.cast(ANALYSES.schema)])
        table = table.sort_by("id").combine_chunks()
        ANALYSES.write_arrow(output / f"{shard.strings.path.name}.parquet", table)
        tokens, phrases = (len(table[name].chunk(0).flatten()) for name in ("tokens", "phrases"))
        return Counter(strings=len(table), tokens=tokens, phrases=phrases, new=len(new))


def _previous_analyses(path: Path | None) -> pa.Table:
    try:
        return ANALYSES.read_arrow(path) if path else ANALYSES.schema.empty_table()
    except InputError:
        warn(f"the earlier {path} is damaged; its strings are analysed again")
        return ANALYSES.schema.empty_table()
