"""The order of the examples. It follows from the seed and a position, so any worker can start anywhere."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from viscoref.core.files import seed_from
from viscoref.corpora.records import Dialog
from viscoref.corpora.tables import DIALOGS

# Rows are shuffled within groups of this many shards, and so no more are in memory at once.
_SHARDS_AT_ONCE = 8


def shuffled_index(position: int, sizes: tuple[int, ...], seed: int) -> tuple[int, int]:
    """The shard and row at this position. Each epoch has every row once."""
    epoch, offset = divmod(position, sum(sizes))
    shard, row = _epoch(sizes, seed_from(seed, epoch))[offset]
    return int(shard), int(row)


@lru_cache(maxsize=4)
def _epoch(sizes: tuple[int, ...], seed: int) -> NDArray[np.int64]:
    rng = np.random.default_rng(seed)
    groups = np.array_split(rng.permutation(len(sizes)), -(-len(sizes) // _SHARDS_AT_ONCE))
    return np.concatenate(
        [
            rng.permutation([(shard, row) for shard in group for row in range(sizes[shard])])
            for group in groups
        ]
    )


class ShuffledDialogs:
    def __init__(self, paths: Sequence[Path], seed: int) -> None:
        self._paths, self._seed = paths, seed
        self._sizes = tuple(DIALOGS.open(path).metadata.num_rows for path in paths)
        self._read = lru_cache(_SHARDS_AT_ONCE)(DIALOGS.read_arrow)

    def at(self, position: int) -> Dialog:
        shard, row = shuffled_index(position, self._sizes, self._seed)
        return DIALOGS.from_row(self._read(self._paths[shard]).slice(row, 1).to_pylist()[0])
