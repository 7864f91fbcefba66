"""Attention over a flat table of tokens, in padded blocks that each name their queries and keys."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from viscoref.models.precision import attend

# Takes key position minus query position, [rows, queries, keys]. Returns [rows, heads or 1, queries, keys],
# which is added to the attention's logits.
DistanceBias = Callable[[Tensor], Tensor]


class Block(NamedTuple):
    queries: Tensor  # [rows, queries]: places in the table
    keys: Tensor  # [rows, keys]
    allowed: Tensor  # [rows, 1, queries or 1, keys]


class Layout(NamedTuple):
    blocks: Sequence[Block]
    slots: Tensor  # [tokens]: where each one is among the blocks' flattened queries
    positions: Tensor  # [tokens]
    # If given, each layer adds its attention in the first block's first row, as the mean over heads.
    recorded: list[Tensor] | None = None


def scoring_on_cpu(states: Tensor) -> bool:
    """Whether this is inference on a CPU, where work is split into parts that fit in the caches."""
    return states.device.type == "cpu" and not torch.is_grad_enabled()


def attend_in_blocks(
    query: Tensor, key: Tensor, value: Tensor, layout: Layout, bias: DistanceBias | None = None
) -> Tensor:
    """The three inputs and the result are [tokens, heads, width of a head]."""
    queries = _gathered(query, [block.queries for block in layout.blocks])
    keys, values = (_gathered(table, [block.keys for block in layout.blocks]) for table in (key, value))
    attended: list[Tensor] = []
    for block, own_query, own_key, own_value in zip(layout.blocks, queries, keys, values, strict=True):
        mask = block.allowed
        if bias:
            distances = layout.positions[block.keys][:, None] - layout.positions[block.queries][..., None]
            mask = bias(distances).masked_fill(~mask, -torch.inf)
        if layout.recorded is not None and not attended:
            layout.recorded.append(_weights(own_query[0], own_key[0], mask[0]).mean(0))
        attention = partial(functional.scaled_dot_product_attention, attn_mask=mask)
        attended.append(attend(attention, own_query, own_key, own_value).transpose(1, 2).flatten(0, 1))
    return torch.cat(attended).index_select(0, layout.slots)


def _gathered(table: Tensor, indices: list[Tensor]) -> Iterator[Tensor]:
    flat = [index.flatten() for index in indices]
    if scoring_on_cpu(table):
        parts: Iterable[Tensor] = (table.index_select(0, index) for index in flat)
    else:
        # One gather serves all blocks, because each gather costs a table of zeros in the backward pass.
        parts = table.index_select(0, torch.cat(flat)).split([len(index) for index in flat])
    for part, index in zip(parts, indices, strict=True):
        yield part.unflatten(0, index.shape).transpose(1, 2)


def _weights(query: Tensor, key: Tensor, mask: Tensor) -> Tensor:
    logits: Tensor = query @ key.mT / query.shape[-1] ** 0.5
    return (logits.masked_fill(~mask, -torch.inf) if mask.dtype == torch.bool else logits + mask).softmax(-1)
