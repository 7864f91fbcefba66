"""LoRA (Hu et al. 2021): the encoder stays as published, and learns through small matrices beside it."""

import re
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

# The lowest layers know words, not reference. Leaving them alone also spares their backward pass.
_UNTOUCHED_SHARE = 1 / 3


class LowRankLinear(nn.Module):
    """It has a linear layer's `weight` and `bias`, so the encoder's own weights keep their names."""

    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        self.down = nn.Parameter(torch.randn(rank, linear.in_features) * (3 * linear.in_features) ** -0.5)
        self.up = nn.Parameter(torch.zeros(linear.out_features, rank))

    def forward(self, states: Tensor) -> Tensor:
        change = functional.linear(functional.linear(states, self.down), self.up)
        weight = self._in_bfloat16 if torch.is_autocast_enabled("cpu") else self.weight
        return functional.linear(states, weight, self.bias) + change

    @cached_property
    def _in_bfloat16(self) -> Tensor:
        """Autocast would convert a frozen weight anew for each group of windows."""
        return self.weight.bfloat16()

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        linear = nn.Linear(self.down.shape[1], len(self.up), device="meta")
        linear.weight, linear.bias = nn.Parameter(self.weight + self.up @ self.down, False), self.bias
        return linear


def add_low_rank(encoder: nn.Module, rank: int, layers: int) -> None:
    encoder.requires_grad_(False)
    for name, module in list(encoder.named_modules()):
        layer = re.search(r"\.(\d+)\.", f".{name}")
        if isinstance(module, nn.Linear) and layer and int(layer[1]) >= int(layers * _UNTOUCHED_SHARE):
            encoder.set_submodule(name, LowRankLinear(module, rank))


def merge_low_rank(encoder: nn.Module) -> None:
    """For prediction, which then takes no longer than with the published encoder."""
    for name, module in list(encoder.named_modules()):
        if isinstance(module, LowRankLinear):
            encoder.set_submodule(name, module.merged())
