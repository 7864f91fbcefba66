"""Computing a large table a block of rows at a time, so that a long dialog needs little memory."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

# 32 MB in float32, which is more than a batch of ordinary dialogs needs.
_VALUES_IN_BLOCK = 8 << 20


def in_row_blocks(compute: Callable[[slice], Tensor], rows: int, values_in_row: int) -> Tensor:
    """Join `compute`'s results along axis 1. `values_in_row` is the size of its largest tensor for one row."""
    size = max(_VALUES_IN_BLOCK // max(values_in_row, 1), 1)
    blocks = [slice(start, start + size) for start in range(0, rows, size)]
    if len(blocks) <= 1:
        return compute(slice(None))
    if torch.is_grad_enabled():
        return torch.cat([checkpoint(compute, block, use_reentrant=False) for block in blocks], dim=1)
    return torch.cat([compute(block) for block in blocks], dim=1)
