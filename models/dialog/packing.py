"""Laying windows out for the transformer.

All tokens of a batch, then all its regions, form one flat table with no padding, which is what the linear
layers see. Only attention works on padded blocks, each of which names its queries and keys in that table.
An option's block holds its context and a few neighbours, so the work grows linearly with the options.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from viscoref.models.base import padded
from viscoref.models.dialog.utterances import Pieces, Window
from viscoref.models.encoders.blocks import Block, Layout
from viscoref.models.vision.regions import Regions

_OPTION_TOKENS_IN_ROW = 96
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Picture:
    features: NDArray[np.float16]  # [regions, width]
    boxes: NDArray[np.float32]  # [regions, 4]
    class_probabilities: NDArray[np.float16]
    view: NDArray[np.float16] | None = None  # the picture encoder's features, for the word matcher

    @classmethod
    def of(cls, regions: Regions) -> Self:
        return cls(regions.features, regions.boxes, regions.class_probabilities, regions.view)


class Packed(NamedTuple):
    pieces: Tensor  # [tokens], as are the next five
    tags: Tensor
    positions: Tensor
    sentences: Tensor  # caption 0, question t at 2t - 1, its answer and options at 2t
    utterances: Tensor  # a number for each utterance and option of the batch
    windows: Tensor  # a token's window, or -1 in an option that shares its context
    features: Tensor  # [pictures, regions, width]
    boxes: Tensor  # [pictures, regions, 4]
    blocks: list[Block]
    slots: Tensor  # [tokens + all regions]: where each one is among the blocks' flattened queries
    options: Tensor  # [options]: utterance numbers, in the order given
    questions: Tensor  # [options]: the number of each one's question
    pictures: Tensor  # [options]: the row of each one's picture in `features`, or -1

    @property
    def layout(self) -> Layout:
        """The attention layout. Regions have no position in the text, so they are given position 0."""
        positions = torch.nn.functional.pad(self.positions, (0, len(self.slots) - len(self.positions)))
        return Layout(self.blocks, self.slots, positions)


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

    def columns(self) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
        """The first six fields of `Packed`."""
        lengths = torch.tensor([part.shape[1] for part in self.parts])
        pieces, tags = torch.from_numpy(np.concatenate(self.parts, axis=1)).long()
        shifts, sentences, windows = torch.tensor(self.facts).repeat_interleave(lengths, dim=0).unbind(1)
        utterances = torch.arange(len(lengths)).repeat_interleave(lengths)
        return pieces, tags, shifts + torch.arange(self.length), sentences, utterances, windows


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

    columns = table.columns()
    sentences, utterances, window_of = columns[3:]
    # Regions come before all text, and belong to no option.
    with_regions = (0, next_region - table.length)
    time = torch.nn.functional.pad(sentences, with_regions, value=-1)
    owner = torch.nn.functional.pad(utterances.masked_fill(window_of >= 0, -1), with_regions, value=-1)
    blocks, slots = _blocks(list(rows.values()), time, owner)
    return Packed(
        *columns,
        *_regions(pictures),
        blocks=blocks,
        slots=slots,
        options=torch.tensor(options),
        questions=torch.tensor(questions),
        pictures=torch.tensor(option_pictures),
    )


def pack_per_option(windows: Sequence[tuple[Window, Picture | None]]) -> Packed:
    """Pack in the paper's form: each option has its own copy of the context, with full attention."""
    samples = [
        ([*window.utterances[: question + 1], option], picture, number)
        for number, (window, picture) in enumerate(windows)
        for question, options in window.options
        for option in options
    ]
    table, rows, options = _Table(), [], []
    for utterances, _, number in samples:
        start = table.length
        for sentence, pieces in enumerate(utterances):
            # One [SEP] a round: a question runs on into its answer.
            table.add(pieces[:, :-1] if sentence % 2 else pieces, table.length - start, sentence, number)
        rows.append(np.arange(start, table.length))
        options.append(len(table.parts) - 1)
    pictures, option_pictures, end = list[Picture](), [], table.length
    for row, (_, picture, _) in enumerate(samples):
        option_pictures.append(-1 if picture is None else len(pictures))
        if picture is not None:
            pictures.append(picture)
            rows[row] = np.concatenate([rows[row], end + np.arange(len(picture.boxes) + 1)])
            end += len(picture.boxes) + 1
    keys = padded(rows, -1)
    real, slots = keys >= 0, torch.empty(end, dtype=torch.long)
    slots[keys[real]] = real.flatten().nonzero()[:, 0]
    keys = keys.clamp(min=0)
    return Packed(
        *table.columns(),
        *_regions(pictures),
        blocks=[Block(keys, keys, real[:, None, None])],
        slots=slots,
        options=torch.tensor(options),
        questions=torch.tensor(options) - 1,
        pictures=torch.tensor(option_pictures),
    )


def _regions(pictures: Sequence[Picture]) -> tuple[Tensor, Tensor]:
    return (
        torch.from_numpy(np.array([picture.features for picture in pictures], np.float16)),
        torch.from_numpy(np.array([picture.boxes for picture in pictures], np.float32)),
    )


def _option_rows(options: list[Indices]) -> list[Indices]:
    """Group whole options into rows of nearly equal length."""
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
