"""Grouping attention's rows into padded blocks: tightly for a CPU, and in a few fixed shapes for a GPU."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viscoref.models.encoders.blocks import Block

Indices = NDArray[np.int64]

# A GPU's attention kernels work in tiles of this many queries and keys, so padding to it costs little.
_TILE = 64


class Ranges(NamedTuple):
    """Each row is a few ranges of places in the table, one after another."""

    starts: Indices  # [rows, ranges]
    lengths: Indices

    def take(self, rows: Indices) -> "Ranges":
        return Ranges(self.starts[rows], self.lengths[rows])

    def padded(self, multiple: int) -> tuple[Indices, NDArray[np.bool_]]:
        """Each row's places, and which of them aren't padding.

        Padding repeats the row's first place, so that no row of the softmax is empty.
        """
        lengths, totals = self.lengths.ravel(), self.lengths.sum(1, keepdims=True)
        places = np.repeat(self.starts.ravel() - offsets(lengths), lengths) + np.arange(lengths.sum())
        columns = np.arange(_rounded_up(totals, multiple).max())
        is_real = columns < totals
        return places[offsets(totals[:, 0])[:, None] + columns * is_real], is_real


class Rows(NamedTuple):
    queries: Ranges
    keys: Ranges

    def take(self, rows: Indices) -> "Rows":
        return Rows(self.queries.take(rows), self.keys.take(rows))

    def in_fixed_counts(self, most: int) -> Iterator["Rows"]:
        """Groups of rows of similar size. All have one count, a power of two, so the last repeats some."""
        queries, keys = (ranges.lengths.sum(1) for ranges in self)
        order = np.lexsort((-keys, -_rounded_up(queries, _TILE)))
        count = min(most, 1 << (len(order) - 1).bit_length())
        for first in range(0, len(order), count):
            yield self.take(np.resize(order[first : first + count], count))


def blocks_of(groups: Iterable[Rows], places: int, fixed_shapes: bool) -> tuple[list[Block], Tensor]:
    """A block for each group, whose mask hides only padding; and the slot of each of the table's places."""
    blocks, slots, offset = [], np.empty(places, np.int64), 0
    for rows in groups:
        (queries, is_query), (keys, is_key) = (ranges.padded(_TILE if fixed_shapes else 1) for ranges in rows)
        slots[queries[is_query]] = offset + np.flatnonzero(is_query)
        offset += queries.size
        blocks.append(Block(*map(torch.from_numpy, (queries, keys, is_key[:, None, None]))))
    return blocks, torch.from_numpy(slots)


def offsets(lengths: Indices) -> Indices:
    """Where each part starts, if parts of these lengths are laid end to end."""
    starts: Indices = lengths.cumsum() - lengths
    return starts


def _rounded_up(sizes: Indices, multiple: int) -> Indices:
    return -(-sizes // multiple) * multiple
