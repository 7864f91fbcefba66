"""Laying windows out for the transformer.

All tokens of a batch, then all its regions, form one flat table with no padding, which is what the linear
layers see. Only attention works on padded blocks, each of which names its queries and keys in that table.
An option's block holds its context and a few neighbours, so the work grows linearly with the options.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from viscoref.models.dialog.attention_rows import Indices, Ranges, Rows, blocks_of, offsets
from viscoref.models.dialog.utterances import Subwords, Window
from viscoref.models.encoders.blocks import Block, Layout
from viscoref.models.vision.regions import Regions

_OPTION_TOKENS_IN_ROW = 96
# With fixed shapes. The full profile's batch then has two or three blocks of contexts, and five of options.
_CONTEXTS_IN_BLOCK = 16
_OPTION_ROWS_IN_BLOCK = 128


@dataclass(frozen=True)
class Picture:
    features: NDArray[np.float16]  # [regions, width]
    boxes: NDArray[np.float32]  # [regions, 4]
    class_probabilities: NDArray[np.float16]
    embeddings: NDArray[np.float16] | None = None  # the picture encoder's, for the word matcher

    @classmethod
    def of(cls, regions: Regions) -> Self:
        return cls(regions.features, regions.boxes, regions.class_probabilities, regions.view)


class Packed(NamedTuple):
    subwords: Tensor  # [tokens], as are the next five
    tags: Tensor
    positions: Tensor
    sentences: Tensor  # caption 0, question t at 2t - 1, its answer and options at 2t
    utterances: Tensor  # a number for each utterance and option of the batch
    windows: Tensor  # a token's window, or -1 in an option that shares its context
    sizes: Tensor  # [utterances and options]: each one's number of tokens
    features: Tensor  # [pictures, regions, width]
    boxes: Tensor  # [pictures, regions, 4]
    blocks: list[Block]  # their masks hide only padding
    slots: Tensor  # [tokens + all regions]: where each one is among the blocks' flattened queries
    options: Tensor  # [options]: utterance numbers, in the order given
    questions: Tensor  # [options]: the number of each one's question
    pictures: Tensor  # [options]: the row of each one's picture in `features`, or -1
    shares_context: bool

    @property
    def layout(self) -> Layout:
        """The attention layout. The masks are large, so they are made here, on the network's device."""
        regions = (0, len(self.slots) - len(self.positions))
        blocks = self.blocks
        if self.shares_context:
            # Regions come before all text, and belong to no option.
            time = functional.pad(self.sentences, regions, value=-1).int()
            owner = functional.pad(self.utterances.masked_fill(self.windows >= 0, -1), regions, value=-1)
            blocks = [_hiding_future_and_rivals(block, time, owner.int()) for block in blocks]
        # Regions have no position in the text, so they are given position 0.
        return Layout(blocks, self.slots, functional.pad(self.positions, regions))


def _hiding_future_and_rivals(block: Block, time: Tensor, owner: Tensor) -> Block:
    queries, keys = block.queries[:, None, :, None], block.keys[:, None, None]
    in_sight = (owner[keys] < 0) | (owner[keys] == owner[queries])
    return block._replace(allowed=block.allowed & (time[keys] <= time[queries]) & in_sight)


def pack(
    windows: Sequence[tuple[Window, Picture | None]], separators: bool = True, fixed_shapes: bool = False
) -> Packed:
    """Without `separators` options lose their [SEP], which saves a fifth of the work. An empty one keeps it.

    `fixed_shapes` changes only the padding, and so no result.
    """
    parts: list[Subwords] = []
    # A run is one utterance, or the options of one round, which have a question.
    runs: list[tuple[int, int, int, int]] = []
    captions = []
    for number, (window, _) in enumerate(windows):
        captions.append(len(parts))
        parts += window.utterances
        runs += [(1, number, sentence, -1) for sentence in range(len(window.utterances))]
        for sentence, round_options in window.options:
            parts += round_options
            runs.append((len(round_options), number, sentence + 1, captions[-1] + sentence))
    counts, *facts = np.array(runs).T
    window_of, sentences, questions = (np.repeat(fact, counts) for fact in facts)
    is_option = questions >= 0
    joined, sizes = _joined(parts)
    if not separators:
        is_cut = is_option & (sizes > 1)
        joined, sizes = np.delete(joined, sizes.cumsum()[is_cut] - 1, axis=1), sizes - is_cut
    starts, ends = offsets(sizes), sizes.cumsum()
    positions = np.where(is_option, ends[questions], starts) - starts[captions][window_of]

    pictures = [picture for _, picture in windows]
    regions, picture_rows = _region_ranges(pictures, ends[-1])
    last_turns = np.array(captions) + [len(window.utterances) - 1 for window, _ in windows]
    contexts = _side_by_side(regions, (starts[captions], ends[last_turns] - starts[captions]))
    options = np.flatnonzero(is_option)
    firsts, tokens = _option_rows(sizes[options], np.repeat(np.arange(len(runs)), counts)[options])
    firsts = options[firsts]
    # A row of options sees its window's regions, the context up to its question, and itself.
    own, seen = (starts[firsts], tokens), contexts.take(window_of[firsts])
    seen.lengths[:, 1] = positions[firsts]
    context_rows, option_rows = Rows(contexts, contexts), Rows(_side_by_side(own), _side_by_side(seen, own))
    if fixed_shapes:
        groups = [
            *context_rows.in_fixed_counts(_CONTEXTS_IN_BLOCK),
            *option_rows.in_fixed_counts(_OPTION_ROWS_IN_BLOCK),
        ]
    else:
        rounds = sentences[firsts]
        groups = [
            context_rows,
            *(option_rows.take(np.flatnonzero(rounds == one)) for one in np.unique(rounds)),
        ]
    return Packed(
        *_table(joined, sizes, positions, sentences, np.where(is_option, -1, window_of)),
        *_regions(pictures),
        *blocks_of(groups, ends[-1] + regions[1].sum(), fixed_shapes),
        options=torch.from_numpy(options),
        questions=torch.from_numpy(questions[options]),
        pictures=torch.from_numpy(picture_rows[window_of[options]]),
        shares_context=True,
    )


def pack_per_option(windows: Sequence[tuple[Window, Picture | None]], fixed_shapes: bool = False) -> Packed:
    """Pack in the paper's form: each option has its own copy of the context, with full attention."""
    samples = [
        ([*window.utterances[: question + 1], option], picture, number)
        for number, (window, picture) in enumerate(windows)
        for question, options in window.options
        for option in options
    ]
    # One [SEP] a round: a question runs on into its answer.
    joined, sizes = _joined(
        [
            subwords[:, :-1] if sentence % 2 else subwords
            for utterances, _, _ in samples
            for sentence, subwords in enumerate(utterances)
        ]
    )
    counts = np.array([len(utterances) for utterances, _, _ in samples])
    captions, starts, pictures = offsets(counts), offsets(sizes), [picture for _, picture, _ in samples]
    caption_of = np.repeat(captions, counts)
    window_of = np.repeat([number for _, _, number in samples], counts)
    regions, picture_rows = _region_ranges(pictures, sizes.sum())
    whole = _side_by_side((starts[captions], np.add.reduceat(sizes, captions)), regions)
    options = torch.from_numpy(captions + counts - 1)
    return Packed(
        *_table(joined, sizes, starts - starts[caption_of], np.arange(len(sizes)) - caption_of, window_of),
        *_regions(pictures),
        *blocks_of([Rows(whole, whole)], whole.lengths.sum(), fixed_shapes),
        options=options,
        questions=options - 1,
        pictures=torch.from_numpy(picture_rows),
        shares_context=False,
    )


def _joined(parts: Sequence[Subwords]) -> tuple[Subwords, Indices]:
    return np.concatenate(parts, axis=1), np.array([part.size for part in parts]) // 2


def _table(
    joined: Subwords, sizes: Indices, positions: Indices, sentences: Indices, windows: Indices
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    """The first seven fields of `Packed`, from each part's size, first position, sentence and window."""
    subwords, tags = torch.from_numpy(joined.astype(np.int64))
    shifts, sentence_of, utterance_of, window_of = (
        torch.from_numpy(np.repeat(fact, sizes))
        for fact in (positions - offsets(sizes), sentences, np.arange(len(sizes)), windows)
    )
    places = torch.arange(len(subwords))
    return subwords, tags, shifts + places, sentence_of, utterance_of, window_of, torch.from_numpy(sizes)


def _regions(pictures: Sequence[Picture | None]) -> tuple[Tensor, Tensor]:
    return (
        torch.from_numpy(np.array([picture.features for picture in pictures if picture], np.float16)),
        torch.from_numpy(np.array([picture.boxes for picture in pictures if picture], np.float32)),
    )


def _region_ranges(
    pictures: Sequence[Picture | None], tokens: int
) -> tuple[tuple[Indices, Indices], Indices]:
    """Each picture's start and length in the table, where one more region is the whole; and its row."""
    counts = np.array([len(picture.boxes) + 1 if picture else 0 for picture in pictures])
    return (tokens + offsets(counts), counts), np.where(counts, (counts > 0).cumsum() - 1, -1)


def _side_by_side(*ranges: tuple[Indices, Indices]) -> Ranges:
    return Ranges(*map(np.column_stack, zip(*ranges, strict=True)))


def _option_rows(sizes: Indices, rounds: Indices) -> tuple[Indices, Indices]:
    """Cut each round's options into rows of nearly equal length. Gives each row's first option and length."""
    _, firsts, rounds = np.unique(rounds, return_index=True, return_inverse=True)
    starts, totals = offsets(sizes), np.add.reduceat(sizes, firsts)[rounds]
    middles = starts - starts[firsts][rounds] + sizes // 2
    rows = middles * (1 + totals // _OPTION_TOKENS_IN_ROW) // totals
    firsts = np.flatnonzero(np.diff(rounds, prepend=-1) | np.diff(rows, prepend=-1))
    return firsts, np.add.reduceat(sizes, firsts)
