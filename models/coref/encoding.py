"""Running a transformer over texts of very different lengths."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from viscoref.models.gpu import is_gpu

_LENGTH_RATIO = 1.25  # of the longest text in one pass to the shortest


def encode_by_length(
    encode: Callable[[Tensor, Tensor], Tensor], subwords: Tensor, attended: Tensor
) -> Tensor:
    """Run `encode` on groups of rows of similar length, and return [rows, subwords, width] in order.

    `encode` takes subwords and their mask. Most phrases have two words and a few have ten, so on a CPU
    padding would otherwise be most of the work.
    """
    if is_gpu(subwords.device):
        # One pass is faster there, and the host would have to wait for the lengths.
        return encode(subwords, attended)
    lengths, groups = attended.sum(1), list[list[int]]()
    sizes, order = (part.tolist() for part in lengths.sort(stable=True))
    shortest = 0
    for size, row in zip(sizes, order, strict=True):
        if not groups or size > _LENGTH_RATIO * shortest:
            groups.append([])
            shortest = size
        groups[-1].append(row)
    parts = []
    for rows in groups:
        end = int(lengths[rows[-1]])
        found = encode(subwords[rows, :end], attended[rows, :end])
        parts.append(functional.pad(found, (0, 0, 0, subwords.shape[1] - end)))
    return torch.cat(parts)[lengths.new_tensor(order).argsort()]
