"""The published word encoder: frozen embeddings and a character CNN under a highway BiLSTM."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from viscoref.models.base import padded
from viscoref.models.coref.baselines.frozen_states import KeptStates, every_layer
from viscoref.models.coref.batches import Batcher, Texts

_CHARACTER_WIDTH = 8
_FILTERS, _FILTER_WIDTHS = 50, (3, 4, 5)
_MAX_CHARACTERS = 20
_LSTM_WIDTH, _LSTM_LAYERS = 200, 3
_EMBEDDING_DROPOUT, _LSTM_DROPOUT = 0.5, 0.4


class Sentences(NamedTuple):
    texts: Texts
    characters: Tensor  # [sentences, words, bytes]; 0 pads
    glove_rows: Tensor  # [sentences, words]; row 0 is all zeros, for unknown words


def sentence_batch(
    batcher: Batcher, glove_rows: Mapping[str, int], sentences: Sequence[Sequence[str]]
) -> Sentences:
    word_characters = [
        [list(word.encode()[:_MAX_CHARACTERS].ljust(_MAX_CHARACTERS, b"\0")) for word in one]
        for one in sentences
    ]
    return Sentences(
        batcher.texts(sentences),
        padded(word_characters, 0),
        padded([[glove_rows.get(word, 0) for word in one] for one in sentences], 0),
    )


class RecurrentEncoder(nn.Module):
    """A frozen transformer's layers stand in for ELMo's, and its word embeddings for an absent GloVe."""

    def __init__(self, config: Any, embedding_width: int, glove_shape: tuple[int, int] | None) -> None:
        super().__init__()
        self.glove = nn.Buffer(torch.zeros(glove_shape, dtype=torch.float16)) if glove_shape else None
        self.characters = nn.Embedding(256, _CHARACTER_WIDTH)
        self.filters = nn.ModuleList(nn.Conv1d(_CHARACTER_WIDTH, _FILTERS, width) for width in _FILTER_WIDTHS)
        self.layer_weights = nn.Parameter(torch.zeros(config.num_hidden_layers + 1))
        self.layer_scale = nn.Parameter(torch.ones(()))
        self.static_width = (glove_shape[1] if glove_shape else embedding_width) + _FILTERS * len(
            _FILTER_WIDTHS
        )
        self.width = 2 * _LSTM_WIDTH
        inputs = [self.static_width + config.hidden_size] + [self.width] * (_LSTM_LAYERS - 1)
        self.lstms = nn.ModuleList(nn.LSTM(size, _LSTM_WIDTH, bidirectional=True) for size in inputs)
        self.gates = nn.ModuleList(nn.Linear(self.width, self.width) for _ in inputs[1:])
        self.embedding_dropout, self.lstm_dropout = nn.Dropout(_EMBEDDING_DROPOUT), nn.Dropout(_LSTM_DROPOUT)
        self._kept_states = KeptStates()

    def forward(self, transformer: Any, batch: Sentences) -> tuple[Tensor, Tensor]:
        """Each word's state and its embedding, in one flat table of all the sentences' words."""
        texts, present = batch.texts, batch.texts.word_starts >= 0
        starts = texts.word_starts[present]
        # A GPU encodes a sentence again sooner than it could be looked up.
        encode = self._kept_states if self.training and starts.is_cpu else every_layer
        with torch.no_grad():
            layers = encode(transformer, texts).flatten(0, 1)[starts]
            layers = layers.unflatten(1, (len(self.layer_weights), -1)).mT
            if self.glove is None:
                fixed = transformer.get_input_embeddings()(texts.pieces.flatten()[starts])
                # Scale to about the magnitude of GloVe's values.
                fixed = 0.4 * functional.layer_norm(fixed, fixed.shape[-1:])
            else:
                fixed = self.glove[batch.glove_rows[present]].float()
        word_characters = self.characters(batch.characters[present]).mT
        static = torch.cat(
            [fixed, *(convolve(word_characters).relu().amax(-1) for convolve in self.filters)], dim=-1
        )
        mixed = self.layer_scale * layers @ self.layer_weights.softmax(0)
        states = self.embedding_dropout(torch.cat([static, mixed], dim=-1))

        # Packing the words' numbers once gives the order in which every layer reads them.
        numbers = (present.flatten().cumsum(0) - 1).view_as(present)
        order = pack_padded_sequence(numbers, present.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        states = states[order.data].float()
        with torch.autocast(states.device.type, enabled=False):
            for lstm, gate in zip(self.lstms, [None, *self.gates], strict=True):
                output = self.lstm_dropout(lstm(order._replace(data=states))[0].data)
                states = output if gate is None else states.lerp(output, gate(output).sigmoid())
        return states[order.data.argsort()], self.embedding_dropout(static)
