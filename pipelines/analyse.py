"""Tokens, tags and noun phrases for each distinct string."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from viscoref._formats.tables import ANALYSES, STRINGS
from viscoref._settings import AnalyseSettings
from viscoref._text.backends import load_analyser
from viscoref.pipelines.beam import Step


@dataclass
class Analyse(Step[Path]):
    """A shard is one of ingest's buckets of strings."""

    settings: AnalyseSettings
    output: Path

    def setup(self) -> None:
        self._analyser = load_analyser(self.settings)

    def process(self, shard: Path) -> Counter[str]:
        target = self.output / f"{shard.name}.parquet"
        if not target.exists():
            texts = dict(sorted((row["id"], row["text"]) for row in STRINGS.read_folder(shard)))
            analyses = self._analyser.analyse(list(texts.values()))
            rows = (
                {"id": string, "text": text, **vars(analysis)}
                for (string, text), analysis in zip(texts.items(), analyses, strict=True)
            )
            ANALYSES.write(target, rows)
        table = ANALYSES.read_arrow(target, ["tokens", "phrases"]).combine_chunks()
        tokens, phrases = (len(column.chunk(0).flatten()) for column in table.columns)
        return Counter(strings=len(table), tokens=tokens, phrases=phrases)
