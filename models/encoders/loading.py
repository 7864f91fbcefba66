"""An encoder's configuration and tokenizer, as the settings ask for them."""

from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from viscoref.core.settings import TrainSettings
from viscoref.models.encoders.families import check_encoder
from viscoref.models.hub import load_pretrained


def encoder_config(settings: TrainSettings) -> Any:
    config = load_pretrained(AutoConfig.from_pretrained, settings.encoder)
    check_encoder(config.to_dict(), settings)
    if settings.layers is not None:
        config.num_hidden_layers = settings.layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: settings.layers]
    for name, value in config.to_dict().items():
        if "dropout" in name and isinstance(value, float):
            # Dropout on attention weights rules out the fused kernel on a CPU.
            setattr(config, name, 0.0 if "attention" in name else settings.dropout)
    return config


def read_tokenizer(name: str | Path, **options: Any) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    # With only a configuration, as in a half-filled cache, it loads and then reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokenizer has no vocabulary")
    return tokenizer
