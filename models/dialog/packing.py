"""Laying windows out for the shared-context transformer.

All tokens of a batch, then all its regions, form one flat table with no padding, which is what the linear
layers see. Only attention works on padded blocks, each of which names its queries and keys in that table.
An option's block holds its context and a few neighbours, so the work grows linearly with the options.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viscoref.models.base import padded
from viscoref.models.dialog.utterances import Pieces, Window

_OPTION_TOKENS_IN_ROW = 96
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Picture:
    features: NDArray[np.float16]  # [regions, width]
    boxes: NDArray[np.float32]  # [regions, 4]
    class_probabilities: NDArray[np.float16]


class Block(NamedTuple):
    queries: Tensor  # [rows, queries]
    keys: Tensor  # [rows, keys]
    allowed: Tensor  # [rows, 1, queries, keys]


class Packed(NamedTuple):
    pieces: Tensor  # [tokens], as are the next five
    tags: Tensor
    positions: Tensor
    sentences: Tensor  # caption 0, question t at 2t - 1, its answer and options at 2t
    utterances: Tensor  # a number for each utterance and option of the batch
    windows: Tensor  # the window of a context token, or -1 in an option
    features: Tensor  # [pictures, regions, width]
    boxes: Tensor  # [pictures, regions, 4]
    blocks: list[Block]
    slots: Tensor  # [tokens + all regions]: where each one is among the blocks' flattened queries
    options: Tensor  # [options]: utterance numbers, in the order given
    questions: Tensor  # [options]: the number of each one's question
    pictures: Tensor  # [options]: the row of each one's picture in `features`, or -1


class _Table:
    def __init__(self) -> None:
        self.parts: list[Pieces] = []
        self.facts: list[tuple[int, int, int]] = []
        self.length = 0

    def add(self, pieces: Pieces, position: int, sentence: int, window: int) -> Indices:
        self.parts.append(pieces)
        self.facts.append((position - self.length, sentence, window))
        self.length += pieces.shape[1]
        return np.arange(self.length - pieces.shape[1], self.length)


def pack(windows: Sequence[tuple[Window, Picture | None]]) -> Packed:
    pictures = [picture for _, picture in windows if picture is not None]
    next_region = sum(
        pieces.shape[1]
        for window, _ in windows
        for pieces in (*window.utterances, *(option for _, options in window.options for option in options))
    )
    table = _Table()
    # Rows by block: 0 has the contexts, and each other one the options that follow that sentence.
    rows: dict[int, list[tuple[Indices, Indices]]] = defaultdict(list)
    options: list[int] = []
    questions: list[int] = []
    option_pictures: list[int] = []
    picture_rows = count()
    for number, (window, picture) in enumerate(windows):
        picture_row = -1 if picture is None else next(picture_rows)
        region_count = 0 if picture is None else len(picture.boxes) + 1
        context = np.arange(next_region, next_region + region_count)
        next_region += region_count
        first_utterance, ends = len(table.parts), []
        for sentence, pieces in enumerate(window.utterances):
            context = np.concatenate(
                [context, table.add(pieces, len(context) - region_count, sentence, number)]
            )
            ends.append(len(context))
        rows[0].append((context, context))
        for sentence, round_options in window.options:
            options += range(len(table.parts), len(table.parts) + len(round_options))
            questions += [first_utterance + sentence] * len(round_options)
            option_pictures += [picture_row] * len(round_options)
            placed = [
                table.add(one, ends[sentence] - region_count, sentence + 1, -1) for one in round_options
            ]
            for row in _option_rows(placed):
                rows[sentence].append((row, np.concatenate([context[: ends[sentence]], row])))

    lengths = torch.tensor([part.shape[1] for part in table.parts])
    pieces_and_tags = torch.from_numpy(np.concatenate(table.parts, axis=1)).long()
    shifts, sentences, window_of = torch.tensor(table.facts).repeat_interleave(lengths, dim=0).unbind(1)
    utterances = torch.arange(len(lengths)).repeat_interleave(lengths)
    # Regions come before all text, and belong to no option.
    with_regions = (0, next_region - table.length)
    time = torch.nn.functional.pad(sentences, with_regions, value=-1)
    owner = torch.nn.functional.pad(utterances.masked_fill(window_of >= 0, -1), with_regions, value=-1)
    blocks, slots = _blocks(list(rows.values()), time, owner)
    return Packed(
        pieces=pieces_and_tags[0],
        tags=pieces_and_tags[1],
        positions=shifts + torch.arange(table.length),
        sentences=sentences,
        utterances=utterances,
        windows=window_of,
        features=torch.from_numpy(np.array([picture.features for picture in pictures], np.float16)),
        boxes=torch.from_numpy(np.array([picture.boxes for picture in pictures], np.float32)),
        blocks=blocks,
        slots=slots,
        options=torch.tensor(options),
        questions=torch.tensor(questions),
        pictures=torch.tensor(option_pictures),
    )


def _option_rows(options: list[Indices]) -> list[Indices]:
    """Rows of nearly equal length, made of whole options."""
    rows: list[list[Indices]] = [[] for _ in range(1 + sum(map(len, options)) // _OPTION_TOKENS_IN_ROW)]
    lengths = [0] * len(rows)
    for option in sorted(options, key=len, reverse=True):
        shortest = lengths.index(min(lengths))
        rows[shortest].append(option)
        lengths[shortest] += len(option)
    return [np.concatenate(row) for row in rows if row]


def _blocks(
    groups: list[list[tuple[Indices, Indices]]], time: Tensor, owner: Tensor
) -> tuple[list[Block], Tensor]:
    blocks, slots, offset = [], torch.empty_like(time), 0
    for rows in groups:
        queries, keys = padded([row[0] for row in rows], -1), padded([row[1] for row in rows], -1)
        real = queries >= 0
        slots[queries[real]] = offset + real.flatten().nonzero()[:, 0]
        offset += queries.numel()
        # Padding repeats a real query, so that no row of the softmax is empty.
        queries = torch.where(real, queries, queries[:, :1])
        key_owner = owner[keys][:, None]
        allowed = (keys >= 0)[:, None] & (time[keys][:, None] <= time[queries][..., None])
        allowed &= (key_owner < 0) | (key_owner == owner[queries][..., None])
        blocks.append(Block(queries, keys.clamp(min=0), allowed[:, None]))
    return blocks, slots
