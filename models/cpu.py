"""Which library computes a network's linear layers on a CPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

# In multiplications. Below this, oneDNN's building of a kernel for the shape costs more than it saves.
_LARGE_PRODUCT = 10**7


def fastest_linear_layers(device: torch.device) -> AbstractContextManager[object]:
    """For prediction. The results are float32 either way, and differ only in their rounding."""
    return OneDnnLinearLayers() if device.type == "cpu" and _mkl_is_slow() else nullcontext()


@cache
def _mkl_is_slow() -> bool:
    """Torch's default, MKL, uses AVX-512 only on Intel's processors. oneDNN uses it on AMD's too."""
    cpu = torch.cpu.get_capabilities()
    return bool(cpu.get("avx512_f")) and "AMD" in cpu["cpu_name"] and torch.backends.mkldnn.is_available()


class OneDnnLinearLayers(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (_linear if func is functional.linear else func)(*args, **kwargs or {})


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if (
        torch.is_grad_enabled()
        or torch.is_autocast_enabled("cpu")
        or (weight.dtype, weight.dim()) != (torch.float32, 2)
        or input.numel() * len(weight) < _LARGE_PRODUCT
    ):
        return functional.linear(input, weight, bias)
    # Given a slice of a matrix, oneDNN takes its reference kernel, which is hundreds of times slower.
    weight, bias = weight.contiguous(), None if bias is None else bias.contiguous()
    output: Tensor = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
    return output
