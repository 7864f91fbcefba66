"""An encoder in eight-bit integers, for export to ONNX Runtime. Torch can trace it, but can't run it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# How much of a feature's excess size goes into the weights: SmoothQuant's alpha (Xiao et al. 2023).
_MOVED_TO_WEIGHTS = 0.5
# Without VNNI, x86 adds two products of bytes in 16 bits. Up to this they fit, so every processor is exact.
_LARGEST_WEIGHT = 64


class Int8Linear(nn.Module):
    """The weights have a scale for each output, and the input gets one for each subword, as it comes.

    A few of a trained encoder's features are far larger than the rest, which that scale would round to zero.
    So those are shrunk first, and their weights grown to match.
    """

    def __init__(self, linear: nn.Linear, peaks: Tensor) -> None:
        super().__init__()
        excess = (peaks / peaks.median().clamp(min=1e-3)).clamp(min=1) ** _MOVED_TO_WEIGHTS
        # To a quarter of a doubling, so that a processor's own rounding hardly ever changes the export.
        excess = 2 ** ((4 * excess.log2()).round() / 4)
        weight = linear.weight.T * excess[:, None]
        scales = weight.abs().amax(0).clamp(min=1e-9) / _LARGEST_WEIGHT
        self.shrinking = nn.Buffer(1 / excess)
        self.weight = nn.Buffer((weight / scales).round().to(torch.int8).contiguous())
        self.scales = nn.Buffer(scales)
        self.bias = nn.Buffer(torch.zeros_like(scales) if linear.bias is None else linear.bias.detach())

    def forward(self, states: Tensor) -> Any:
        states = states * self.shrinking
        steps = states.amax(-1, keepdim=True).maximum(-states.amin(-1, keepdim=True)) / 127 + 1e-12
        return _Int8Product.apply(states / steps, self.weight, steps, self.scales) + self.bias


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
        """A trace needs only the result's shape."""
        return states.new_zeros(*states.shape[:-1], weight.shape[1])

    @staticmethod
    def symbolic(graph: Any, states: Any, weight: Any, steps: Any, scales: Any) -> Any:
        one = graph.op("Constant", value_t=torch.tensor(1.0))
        zero = graph.op("Constant", value_t=torch.tensor(128, dtype=torch.uint8))
        rounded = graph.op("QuantizeLinear", states, one, zero)
        product = graph.op("com.microsoft::MatMulIntegerToFloat", rounded, weight, steps, scales, zero)
        shape = [None] * (states.type().dim() - 1) + [weight.type().sizes()[1]]
        return product.setType(states.type().with_sizes(shape))


@torch.no_grad()
def quantise(encoder: Any, run_example: Callable[[], object]) -> None:
    """Change the encoder in place. `run_example` gives it a text, which shows the features that are large."""
    peaks: dict[nn.Module, Tensor] = {}

    def note(linear: nn.Module, given: tuple[Tensor, ...]) -> None:
        peak = given[0].abs().flatten(0, -2).amax(0)
        peaks[linear] = peak.maximum(peaks.get(linear, peak))  # ALBERT uses a layer many times

    linears = {name: one for name, one in encoder.named_modules() if isinstance(one, nn.Linear)}
    for linear in linears.values():
        linear.register_forward_pre_hook(note)
    run_example()
    for name, linear in linears.items():
        if linear in peaks:
            encoder.set_submodule(name, Int8Linear(linear, peaks[linear]))
    # The table of subwords would otherwise be most of the file, and of the time that loading it takes.
    encoder.get_input_embeddings().half().register_forward_hook(lambda _, __, found: found.float())
