"""Running any BERT-like encoder over a flat table of tokens, with attention in blocks.

The layers are the library's own. The adapter replaces only their attention function and their input.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.modeling_outputs import BaseModelOutput

from viscoref.models.encoders.blocks import Layout, attend_in_blocks, scoring_on_cpu

_BLOCK_ATTENTION = "viscoref_blocks"
_ROWS_IN_CPU_CACHE = 768


class EncoderAdapter:
    """Patches a masked language model in place. Don't call the model's own forward pass afterwards."""

    def __init__(self, model: Any) -> None:
        self._model, self._base = model, model.base_model
        self._embeddings = embeddings = self._base.embeddings
        self._norm = getattr(embeddings, "LayerNorm", None) or embeddings.norm
        self.dropout: nn.Module = getattr(embeddings, "dropout", None) or embeddings.drop
        # RoBERTa and MPNet keep their first positions for padding.
        self._first_position: int = getattr(embeddings, "padding_idx", -1) + 1
        # MPNet's layers take no attention function, so the adapter runs them itself.
        self._is_mpnet = model.config.model_type == "mpnet"
        if not self._is_mpnet:
            model.set_attn_implementation(_BLOCK_ATTENTION)
        embeddings.forward = _already_embedded
        for layer in model.modules():
            if hasattr(layer, "feed_forward_chunk"):
                layer.feed_forward_chunk = partial(_in_parts, layer.feed_forward_chunk)

    def embed(self, subwords: Tensor, positions: Tensor, segments: Tensor, *added: Tensor) -> Tensor:
        """The normalised embeddings of the subwords, with `added` included. Dropout is left to the caller."""
        embedded = self._base.get_input_embeddings()(subwords)
        if (table := getattr(self._embeddings, "position_embeddings", None)) is not None:
            # Tokens beyond the encoder's maximum length all get its last position.
            embedded = embedded + table(
                (self._first_position + positions).clamp(max=table.num_embeddings - 1)
            )
        if (table := getattr(self._embeddings, "token_type_embeddings", None)) is not None:
            embedded = embedded + table(segments % table.num_embeddings)
        normalised: Tensor = self._norm(sum(added, embedded))
        return normalised

    def encode(self, embedded: Tensor, layout: Layout) -> Tensor:
        """Run the layers on [tokens, embedding width], and return the last one's [tokens, width]."""
        if self._is_mpnet:
            return _run_mpnet(self._base.encoder, embedded, layout)
        output = self._base(inputs_embeds=embedded[None], position_ids=layout.positions[None], layout=layout)
        states: Tensor = output.last_hidden_state[0]
        return states

    def word_logits(self, states: Tensor) -> Tensor:
        """Apply the masked-word head.

        Each family names it differently, so the model is run without layers.
        """
        head = copy(self._model)
        head._modules = head._modules | {head.base_model_prefix: _NoLayers()}
        logits: Tensor = head(inputs_embeds=states[None]).logits[0]
        return logits


class _NoLayers(nn.Module):
    def forward(self, *_: Any, inputs_embeds: Any, **__: Any) -> BaseModelOutput:
        return BaseModelOutput(last_hidden_state=inputs_embeds)


def _already_embedded(*given: Any, **named: Any) -> Tensor:
    """Stands in for the embedding layer. The families pass it `inputs_embeds` in different places."""
    return next(
        one for one in (*given, *named.values()) if isinstance(one, Tensor) and one.is_floating_point()
    )


def _in_parts(feed_forward: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
    if not scoring_on_cpu(states):
        return feed_forward(states)
    return torch.cat([feed_forward(part) for part in states.split(_ROWS_IN_CPU_CACHE, dim=1)], dim=1)


def _block_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    layout: Layout,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """An attention function in transformers' signature. Its inputs are [1, heads, tokens, head width]."""
    bias = None if sliding_window is None else partial(_within_window, sliding_window)
    query, key, value = (states.squeeze(0).transpose(0, 1) for states in (query, key, value))
    return attend_in_blocks(query, key, value, layout, bias)[None], None


def _within_window(window: int, distances: Tensor) -> Tensor:
    return torch.where(distances.abs() < window, 0.0, -torch.inf)[:, None]


def _run_mpnet(encoder: Any, states: Tensor, layout: Layout) -> Tensor:
    def bias(distances: Tensor) -> Tensor:
        by_head: Tensor = encoder.relative_attention_bias(encoder.relative_position_bucket(distances))
        return by_head.movedim(-1, 1).float()

    for layer in encoder.layer:
        attention = layer.attention.attn
        query, key, value = (
            project(states).unflatten(1, (attention.num_attention_heads, -1))
            for project in (attention.q, attention.k, attention.v)
        )
        attended = attention.o(attend_in_blocks(query, key, value, layout, bias).flatten(1))
        states = layer.attention.LayerNorm(layer.attention.dropout(attended) + states)
        states = layer.output(layer.intermediate(states), states)
    return states


AttentionInterface.register(_BLOCK_ATTENTION, _block_attention)
