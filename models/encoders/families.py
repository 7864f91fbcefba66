"""Checking an encoder's config.json against the settings. For tested families this doesn't import torch."""

from collections.abc import Mapping
from math import inf
from typing import Any

from viscoref.core.errors import SettingsError
from viscoref.core.ranker_settings import DialogSettings, TransformerSettings
from viscoref.core.settings import TrainSettings

# The tests compare these with the library's own forward pass. Any other family is tried when it is named.
TESTED_FAMILIES = ("bert", "roberta", "mpnet", "distilbert", "modernbert", "albert", "electra")
# SmolVLM's. Sharing the cache needs plain positions and full attention, which not every family has.
VISION_LANGUAGE_FAMILY = "idefics3"


def check_encoder(config: Mapping[str, Any], settings: TrainSettings | DialogSettings) -> None:
    family = config.get("model_type")
    if not isinstance(settings, TrainSettings):
        if family != VISION_LANGUAGE_FAMILY:
            raise SettingsError(
                f"params.yaml: the encoder {settings.encoder} is a {family} model, but vision_language needs "
                f"an {VISION_LANGUAGE_FAMILY} model; name one, such as HuggingFaceTB/SmolVLM-256M-Instruct"
            )
        return
    if family not in TESTED_FAMILIES:
        from viscoref.models.encoders.trial import reason_unusable

        # Only the transformer rearranges the encoder's tokens and attention.
        if reason := reason_unusable(config, isinstance(settings, TransformerSettings)):
            raise SettingsError(
                f"params.yaml: the encoder {settings.encoder} is a {family} model, which {reason}; "
                f"choose an encoder of one of these families: {', '.join(TESTED_FAMILIES)}"
            )
    layers = config.get("num_hidden_layers") or config.get("n_layers")
    if settings.layers and layers and settings.layers > layers:
        raise SettingsError(
            f"params.yaml: layers is {settings.layers}, but {settings.encoder} has {layers}; "
            "lower it, or set it to null"
        )
    positions = config.get("max_position_embeddings")
    if isinstance(settings, TransformerSettings) and settings.max_positions > (positions or inf):
        raise SettingsError(
            f"params.yaml: max_positions is {settings.max_positions}, but {settings.encoder} has "
            f"{positions}; lower it"
        )
