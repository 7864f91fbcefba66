"""Letting a convolutional backbone take pictures of several shapes in one batch, with unchanged results.

A plain margin of zeros changes a picture's features, because biases fill it and later layers read it. If it
is cleared before each layer that reads neighbouring cells, it is the same as that layer's own zero padding.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn

# The coarsest stride. It divides a canvas's sides, so each map's cells line up with the canvas's pixels.
STRIDE = 32


def can_ignore_margins(backbone: nn.Module) -> bool:
    """Whether it is a plain ResNet. Averaging layers, for example, would count the margin."""
    return all(_is_safe(module) for module in backbone.modules() if not list(module.children()))


@contextmanager
def ignoring_margins(backbone: nn.Module, is_picture: Tensor) -> Iterator[None]:
    """`is_picture` is [pictures, height, width], and true from each canvas's top left corner."""

    def clear(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        stride = is_picture.shape[-1] // inputs[0].shape[-1]
        return inputs[0] * is_picture[:, None, ::stride, ::stride]

    with ExitStack() as hooks:
        for module in backbone.modules():
            # Max pooling follows a ReLU, so zeros never win in it.
            if isinstance(module, nn.Conv2d | nn.MaxPool2d) and module.kernel_size != (1, 1):
                hooks.enter_context(module.register_forward_pre_hook(clear))
        yield


def _is_safe(module: nn.Module) -> bool:
    if type(module) is nn.MaxPool2d:
        return (module.kernel_size, module.padding, module.ceil_mode) == (3, 1, False)
    if type(module) is nn.Conv2d:
        centred = tuple(
            gap * (size - 1) / 2 for gap, size in zip(module.dilation, module.kernel_size, strict=True)
        )
        return module.padding_mode == "zeros" and module.padding == centred
    return type(module) in (nn.ReLU, nn.Identity) or type(module).__name__.endswith("FrozenBatchNorm2d")
