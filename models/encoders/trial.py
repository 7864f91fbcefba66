"""Trying an untested family of encoders on a one-layer model with random weights."""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig, AutoModelForMaskedLM

from viscoref.models.encoders.adapter import EncoderAdapter
from viscoref.models.encoders.blocks import Block, Layout

_TOKENS = 6


def reason_unusable(values: Mapping[str, Any], is_ranker: bool) -> str | None:
    """The end of a sentence that says why this kind of model can't be used, or None if it can."""
    try:
        config = AutoConfig.for_model(**values)
    except (TypeError, ValueError):
        return "the transformers library doesn't know"
    if type(config) not in MODEL_FOR_MASKED_LM_MAPPING or config.is_encoder_decoder:
        return "is not a BERT-like text encoder"
    if is_ranker and not _adapter_agrees_with_library(config):
        return "has embeddings or attention that the ranker can't rearrange"
    return None


@torch.no_grad()
def _adapter_agrees_with_library(config: Any) -> bool:
    """The adapter gets the tokens in reverse, each with its true position, as packing may place them."""
    config.num_hidden_layers, config.initializer_range = 1, 0.1
    positions = torch.arange(_TOKENS).flip(0)
    every = torch.arange(_TOKENS)[None]
    layout = Layout(
        [Block(every, every, torch.ones(1, 1, 1, _TOKENS, dtype=torch.bool))], every[0], positions
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        try:
            model = AutoModelForMaskedLM.from_config(config).eval()
            expected = model.base_model(input_ids=10 + every).last_hidden_state[0]
            adapter = EncoderAdapter(model)
            embedded = adapter.embed(10 + positions, positions, torch.zeros_like(positions))
            return torch.allclose(adapter.encode(embedded, layout), expected[positions], atol=1e-3)
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
