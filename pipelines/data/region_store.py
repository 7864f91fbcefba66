"""The detect stage's output: shards with a row group for each picture, and an index into them."""

import io
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from viscoref.core.manifest import read_manifest
from viscoref.core.settings import STORED, DetectSettings
from viscoref.corpora.tables import plain_table, shards
from viscoref.models.vision.regions import REGION_COUNT, Regions

_OPEN_SHARDS = 64
# Each array is stored as its little-endian bytes.
_ARRAYS: dict[str, tuple[str, tuple[int, ...]]] = {
    "boxes": ("<f4", (REGION_COUNT, 4)),
    "scores": ("<f4", (REGION_COUNT,)),
    "classes": ("<i2", (REGION_COUNT,)),
    "class_probabilities": ("<f2", (REGION_COUNT, -1)),
    "features": ("<f2", (REGION_COUNT, -1)),
    "picture_vector": ("<f2", (-1,)),
    "view": ("<f2", (1 + REGION_COUNT, -1)),  # null without a picture encoder, and absent in version 1
}
_LABELLED = {"picture": pa.string(), "labels": pa.list_(pa.int16())}
REGIONS = plain_table("regions", 2, _LABELLED | dict.fromkeys(_ARRAYS, pa.binary()), older_versions=(1,))
INDEX = plain_table("region_index", 1, _LABELLED | {"shard": pa.string(), "row": pa.int32()})


def shard_bytes(regions: Mapping[str, Regions], settings: DetectSettings) -> bytes:
    rows = [
        {"picture": picture, "labels": found.labels}
        | {
            name: array.astype(dtype).tobytes()
            for name, (dtype, _) in _ARRAYS.items()
            if (array := getattr(found, name)) is not None
        }
        for picture, found in regions.items()
    ]
    schema = REGIONS.schema.with_metadata(
        {**REGIONS.schema.metadata, "viscoref.detector": settings.model_dump_json()}
    )
    table, sink = pa.Table.from_pylist(rows, schema), io.BytesIO()
    pq.write_table(
        table, sink, compression="zstd", row_group_size=1, use_dictionary=False, write_statistics=False
    )
    return sink.getvalue()


def write_index(folder: Path) -> int:
    rows = [
        found | {"shard": path.name, "row": row}
        for path in shards(folder / "regions")
        for row, found in enumerate(REGIONS.read_arrow(path, list(_LABELLED)).to_pylist())
    ]
    INDEX.write(folder / "index.parquet", rows)
    return len(rows)


class RegionStore:
    """Reads one picture at a time, so that no reader holds the features of all."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.detector = DetectSettings.model_validate(
            read_manifest(folder).summary["detector"], context=STORED
        )
        self._index = {row["picture"]: row for row in INDEX.read(folder / "index.parquet")}
        self._open = lru_cache(_OPEN_SHARDS)(REGIONS.open)

    def __contains__(self, picture: str) -> bool:
        return picture in self._index

    def labels(self, picture: str) -> list[int] | None:
        return self._index[picture]["labels"] if picture in self._index else None

    def get(self, picture: str) -> Regions | None:
        place = self._index.get(picture)
        if place is None:
            return None
        shard = self._open(self._folder / "regions" / place["shard"])
        (row,) = shard.read_row_group(place["row"], use_threads=False).to_pylist()
        arrays: dict[str, Any] = {
            name: np.frombuffer(row[name], dtype).reshape(shape)
            for name, (dtype, shape) in _ARRAYS.items()
            if row.get(name)
        }
        return Regions(labels=row["labels"], **arrays)
