"""What both models share: a pretrained encoder with its tokenizer, and a folder to be saved in."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from transformers import AutoConfig

from viscoref.core.errors import InputError
from viscoref.core.model_info import ModelInfo, write_info
from viscoref.models.encoders.loading import encoder_config, read_tokenizer
from viscoref.models.hub import load_pretrained
from viscoref.models.weights_file import load_weights, save_weights

_ENCODER_FOLDER = "encoder"

Nested = TypeVar("Nested")


class EncoderModel(nn.Module):
    """`forward` takes a training batch, and gives each named loss summed over the batch's dialogs."""

    auto_class: Any
    info: ModelInfo

    def __init__(self, info: Any, encoder: Any, tokenizer: Any) -> None:
        super().__init__()
        self.info, self.encoder, self.tokenizer = info, encoder, tokenizer
        self._encoder_config = encoder.config
        self.width: int = encoder.config.get_text_config().hidden_size
        # Narrower than the layers in ALBERT and ELECTRA-small.
        self.embedding_width: int = encoder.get_input_embeddings().embedding_dim
        encoder.get_input_embeddings().requires_grad_(not info.settings.freeze_word_embeddings)
        # No loss reaches the pooler, so the workers needn't exchange its gradient.
        if getattr(encoder.base_model, "pooler", None) is not None:
            encoder.base_model.pooler.requires_grad_(False)

    @classmethod
    def untrained(cls, info: Any, *more: Any) -> Self:
        name = info.settings.encoder
        config = encoder_config(info.settings)
        encoder = load_pretrained(cls.auto_class.from_pretrained, name, config=config, dtype=torch.float32)
        return cls(info, encoder, load_pretrained(read_tokenizer, name), *more).train()

    @classmethod
    def saved(cls, folder: Path, info: ModelInfo, *more: Any) -> Self:
        # Left alone, the library would offer to run any code that the folder's configuration names.
        options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        try:
            config = AutoConfig.from_pretrained(folder / _ENCODER_FOLDER, **options)
            tokenizer = read_tokenizer(folder / _ENCODER_FOLDER, **options)
        except (OSError, ValueError) as error:
            raise InputError(f"{folder / _ENCODER_FOLDER} is missing or damaged; restore it") from error
        model = cls(info, cls.auto_class.from_config(config, trust_remote_code=False), tokenizer, *more)
        model.load_weights(folder)
        return model.eval()

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def load_weights(self, folder: Path) -> None:
        load_weights(self, folder)

    def save(self, folder: Path) -> None:
        write_info(folder, self.info)
        self._encoder_config.save_pretrained(folder / _ENCODER_FOLDER)
        self.tokenizer.save_pretrained(folder / _ENCODER_FOLDER)
        save_weights(self, folder)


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
