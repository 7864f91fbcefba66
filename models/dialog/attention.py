"""Where each word piece of a dialog looks, for the analyses of Li and Moens's section 5."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from viscoref.models.base import to_device
from viscoref.models.dialog.network import DialogTransformer
from viscoref.models.dialog.packing import Picture, pack, pack_apart
from viscoref.models.dialog.utterances import Pieces, Window


@dataclass(frozen=True)
class AttentionMap:
    """The mean over all layers and heads. A row of `to_pieces` and its row of `to_regions` add up to 1."""

    to_pieces: NDArray[np.float32]  # [pieces, pieces]
    to_regions: NDArray[np.float32]  # [pieces, regions]; region 0 is the whole picture
    pieces: NDArray[np.int64]
    tags: NDArray[np.int64]
    sentences: NDArray[np.int64]


@torch.inference_mode()
def attention_map(
    model: DialogTransformer, utterances: Sequence[Pieces], picture: Picture | None
) -> AttentionMap:
    """`utterances` are the caption with its [CLS], and then one round or more, each with its answer."""
    if model.shares_context:
        packed = pack([(Window(list(utterances), []), picture)])
    else:
        last_round = (len(utterances) - 2, [utterances[-1]])
        packed = pack_apart([(Window(list(utterances[:-1]), [last_round]), picture)])
    on_device, inputs = to_device(packed, model.device), []
    layers = [layer.attention.self for layer in model.encoder.bert.encoder.layer]
    hooks = [
        layer.query.register_forward_pre_hook(lambda _, given: inputs.append(given[0])) for layer in layers
    ]
    try:
        model.encode(on_device)
    finally:
        for hook in hooks:
            hook.remove()

    # The one row of the one block, put back in the order of the table: pieces, then regions.
    slots, heads = on_device.slots, model.encoder.config.num_attention_heads
    allowed = on_device.blocks[0].allowed[0, 0].expand(len(slots), -1)[slots][:, slots]
    each = []
    for layer, hidden in zip(layers, inputs, strict=True):
        query, key = (
            part(hidden).view(len(hidden), heads, -1).transpose(0, 1) for part in (layer.query, layer.key)
        )
        logits = query @ key.mT / query.shape[-1] ** 0.5
        each.append(logits.masked_fill(~allowed, -torch.inf).softmax(-1).mean(0))
    count = len(packed.pieces)
    weights = torch.stack(each).mean(0)[:count].cpu().numpy()
    return AttentionMap(
        weights[:, :count],
        weights[:, count:],
        packed.pieces.numpy(),
        packed.tags.numpy(),
        packed.sentences.numpy(),
    )
