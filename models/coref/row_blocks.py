"""Computing a large table a block of rows at a time, so that a long dialog needs little memory."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

# For each dialog of a batch: 16 MB in float32, which is more than an ordinary dialog needs.
_VALUES_IN_BLOCK = 4 << 20
# Without a gradient, smaller blocks cost no second pass. They stay in the caches, and skip more unused pairs.
_BLOCKS_WITHOUT_GRADIENT = 8


def in_row_blocks(compute: Callable[[slice], Tensor], rows: int, values_in_row: int) -> Tensor:
    """Join `compute`'s results along axis 1. `values_in_row` counts the values in a row of one dialog."""
    values = _VALUES_IN_BLOCK // (1 if torch.is_grad_enabled() else _BLOCKS_WITHOUT_GRADIENT)
    size = max(values // max(values_in_row, 1), 1)
    blocks = [slice(start, start + size) for start in range(0, rows, size)]
    if len(blocks) <= 1:
        return compute(slice(None))
    if torch.is_grad_enabled():
        return torch.cat([checkpoint(compute, block, use_reentrant=False) for block in blocks], dim=1)
    return torch.cat([compute(block) for block in blocks], dim=1)
