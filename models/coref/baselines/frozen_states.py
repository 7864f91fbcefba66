"""The frozen encoder's states, which stay the same from one pass over the training dialogs to the next."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from viscoref.models.coref.batches import Texts
from viscoref.models.coref.encoding import encode_by_length

_MAX_KEPT_BYTES = 1 << 30


def every_layer(transformer: Any, texts: Texts) -> Tensor:
    """The states of all layers side by side: [rows, pieces, layers * width]."""

    def encode(pieces: Tensor, mask: Tensor) -> Tensor:
        found = transformer.eval()(pieces, attention_mask=mask, output_hidden_states=True)
        return torch.cat(found.hidden_states, dim=-1)

    return encode_by_length(encode, texts.pieces, texts.attended)


class KeptStates:
    """Gives what `every_layer` does, but encodes only the rows that it has not met before."""

    def __init__(self) -> None:
        self._states: dict[tuple[int, ...], Tensor] = {}
        self._bytes = 0

    def __call__(self, transformer: Any, texts: Texts) -> Tensor:
        lengths = texts.attended.sum(1).tolist()
        keys = [tuple(row[:length]) for row, length in zip(texts.pieces.tolist(), lengths, strict=True)]
        states = {key: self._states[key] for key in keys if key in self._states}
        if new := [row for row, key in enumerate(keys) if key not in states]:
            unseen = texts._replace(pieces=texts.pieces[new], attended=texts.attended[new])
            for row, found in zip(new, every_layer(transformer, unseen), strict=True):
                states[keys[row]] = own = found[: lengths[row]].clone()
                # Every pass reads every dialog once, so no row is more worth keeping than another.
                if self._bytes < _MAX_KEPT_BYTES:
                    self._states[keys[row]] = own
                    self._bytes += own.nbytes
        return pad_sequence([states[key] for key in keys], batch_first=True)
