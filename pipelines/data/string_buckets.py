"""Ingest's strings/, which holds every string in the bucket that its id names."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from viscoref.corpora.tables import STRINGS

STRING_BUCKETS = 16


def store_strings(texts: Mapping[int, str], output: Path, file_name: str) -> None:
    table = pa.table([list(texts), list(texts.values())], schema=STRINGS.schema).sort_by("id")
    buckets = table["id"].to_numpy() % STRING_BUCKETS
    for bucket in np.unique(buckets):
        path = output / "strings" / f"{bucket:02d}" / f"{file_name}.parquet"
        STRINGS.write_arrow(path, table.filter(buckets == bucket))
