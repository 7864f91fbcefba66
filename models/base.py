"""What both models share: a pretrained encoder with its tokenizer, and a folder to be saved in."""

import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from transformers import AutoConfig, AutoTokenizer

from viscoref._errors import InputError, SettingsError
from viscoref._formats.model_info import INFO_FILE, ModelInfo, write_info
from viscoref._settings import TrainSettings
from viscoref.models.hub import load_pretrained

_WEIGHTS_FILE = "weights.safetensors"
_ENCODER_FOLDER = "encoder"

Nested = TypeVar("Nested")


def encoder_config(settings: TrainSettings) -> Any:
    config = load_pretrained(AutoConfig.from_pretrained, settings.encoder)
    if settings.layers is not None:
        if settings.layers > config.num_hidden_layers:
            raise SettingsError(
                f"params.yaml: layers is {settings.layers}, but {settings.encoder} has "
                f"{config.num_hidden_layers}; lower it, or set it to null"
            )
        config.num_hidden_layers = settings.layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: settings.layers]
    for name, value in config.to_dict().items():
        if "dropout" in name and isinstance(value, float):
            # Dropout on attention weights rules out the fused kernel on a CPU.
            setattr(config, name, 0.0 if "attention" in name else settings.dropout)
    return config


def _read_tokenizer(name: str | Path, **options: Any) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    # From a configuration alone, as in a half-filled cache, it loads and reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokenizer has no vocabulary")
    return tokenizer


class EncoderModel(nn.Module):
    """`forward` takes a training batch, and gives each named loss summed over the batch's dialogs."""

    auto_class: Any
    info: ModelInfo

    def __init__(self, info: Any, encoder: Any, tokenizer: Any) -> None:
        super().__init__()
        self.info, self.encoder, self.tokenizer = info, encoder, tokenizer
        self.width: int = encoder.config.hidden_size
        encoder.get_input_embeddings().requires_grad_(not info.settings.freeze_word_embeddings)
        # No loss reaches the pooler, and data-parallel training would wait for its gradient.
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler.requires_grad_(False)

    @classmethod
    def untrained(cls, info: Any, *more: Any) -> Self:
        name = info.settings.encoder
        config = encoder_config(info.settings)
        encoder = load_pretrained(cls.auto_class.from_pretrained, name, config=config, dtype=torch.float32)
        return cls(info, encoder, load_pretrained(_read_tokenizer, name), *more).train()

    @classmethod
    def saved(cls, folder: Path, info: ModelInfo, *more: Any) -> Self:
        try:
            config = AutoConfig.from_pretrained(folder / _ENCODER_FOLDER, local_files_only=True)
            tokenizer = _read_tokenizer(folder / _ENCODER_FOLDER, local_files_only=True)
        except (OSError, ValueError) as error:
            raise InputError(f"{folder / _ENCODER_FOLDER} is missing or damaged; restore it") from error
        model = cls(info, cls.auto_class.from_config(config), tokenizer, *more)
        model.load_weights(folder)
        return model.eval()

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def load_weights(self, folder: Path) -> None:
        try:
            load_model(self, folder / _WEIGHTS_FILE)
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(f"{folder / _WEIGHTS_FILE} is missing or damaged; restore it") from error

    def save(self, folder: Path) -> None:
        write_info(folder, self.info)
        self.encoder.config.save_pretrained(folder / _ENCODER_FOLDER)
        self.tokenizer.save_pretrained(folder / _ENCODER_FOLDER)
        save_model(self, str(folder / _WEIGHTS_FILE))
        # safetensors makes a file that only its owner can read, whatever the umask.
        shutil.copymode(folder / INFO_FILE, folder / _WEIGHTS_FILE)


def feed_forward(widths: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(widths[-2], widths[-1]))


def padded(arrays: Sequence[ArrayLike], fill: float, dtype: Any = np.int64) -> Tensor:
    """Stack arrays, each grown to the largest size along every axis."""
    parts = [np.asarray(array, dtype=dtype) for array in arrays]
    stacked = np.full((len(parts), *np.max([part.shape for part in parts], axis=0)), fill, dtype=dtype)
    for target, part in zip(stacked, parts, strict=True):
        target[tuple(map(slice, part.shape))] = part
    return torch.from_numpy(stacked)


def to_device(batch: Nested, device: torch.device) -> Nested:
    """Batches are named tuples and lists of tensors, which a DataLoader can also pin."""
    moved: Any = batch
    if isinstance(batch, Tensor):
        moved = batch.to(device, non_blocking=True)
    elif isinstance(batch, list):
        moved = [to_device(part, device) for part in batch]
    elif isinstance(batch, tuple):
        moved = type(batch)(*(to_device(part, device) for part in batch))
    return moved  # type: ignore[no-any-return]
