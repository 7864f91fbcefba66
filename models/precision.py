"""When the networks compute in bfloat16. Weights, losses and scores are always float32."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from viscoref.core.resources import asked_resources
from viscoref.core.settings import TrainSettings
from viscoref.models.cpu import fastest_linear_layers
from viscoref.models.gpu import choose_kernels, explaining_full_memory

Result = TypeVar("Result")
ATTENTION = "viscoref_sdpa"

# oneDNN keeps a kernel for each shape of matrix. Batches rarely repeat one, and its default of 1,024 kernels
# grows a worker by more than a gigabyte.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "32")
# Here, because every network imports this module.
choose_kernels()


def best_device() -> torch.device:
    return torch.device("cuda" if asked_resources().gpus != 0 and torch.cuda.is_available() else "cpu")


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    """For prediction, which on a CPU stays in float32, so that every CPU gives a model the same scores."""
    enabled = device.type == "cuda" and _has_bfloat16(device)
    with (
        explaining_full_memory(),
        torch.autocast(device.type, torch.bfloat16, enabled=enabled),
        fastest_linear_layers(device),
    ):
        yield


def training_precision(device: torch.device, settings: TrainSettings) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=trains_in_bfloat16(device, settings))


def trains_in_bfloat16(device: torch.device, settings: TrainSettings) -> bool:
    return settings.precision == "auto" and _has_bfloat16(device)


def attend(attention: Callable[..., Result], query: Tensor, key: Tensor, value: Tensor) -> Result:
    """On a CPU, the gradient of attention takes several times longer in bfloat16 than in float32."""
    if query.device.type != "cpu":
        return attention(query, key, value)
    with torch.autocast("cpu", enabled=False):
        return attention(query.float(), key.float(), value.float())


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _encoder_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *rest: Any, **options: Any
) -> Any:
    sdpa = AttentionInterface()["sdpa"]
    return attend(lambda *states: sdpa(module, *states, *rest, **options), query, key, value)


def _encoder_mask(*arguments: Any, **options: Any) -> Any:
    """The library would first look whether there is any padding, for which the host waits on a GPU."""
    return AttentionMaskInterface()["sdpa"](*arguments, **options | {"allow_is_bidirectional_skip": False})


AttentionInterface.register(ATTENTION, _encoder_attention)
AttentionMaskInterface.register(ATTENTION, _encoder_mask)
