"""What every network needs of a GPU: kernels that are ready to run, and a plain error when it is full."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.backends import python_native

from viscoref.core.errors import ResourceError

# Tests and benchmarks empty this, so that a CPU takes a GPU's paths.
_WITHOUT_PADDING = ("cpu",)


def choose_kernels() -> None:
    """Use only kernels that need neither planning nor compiling. This holds for the whole process."""
    # From the H100 on, torch prefers cuDNN's attention, which plans each new shape for most of a second.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # The resolver's backward pass has outer products, which torch gives to Triton, and so to a C compiler.
    python_native.triton.enabled = False  # type: ignore[attr-defined]


def is_gpu(device: torch.device) -> bool:
    """Whether regular shapes and an unbroken queue of kernels matter more than the work on padding."""
    return device.type not in _WITHOUT_PADDING


@contextmanager
def explaining_full_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ResourceError(
            "the GPU has too little free memory for this model and one dialog or picture; stop the other "
            "programs that `nvidia-smi` lists, use a larger GPU or a smaller encoder, or set "
            "CUDA_VISIBLE_DEVICES= to use the CPU"
        ) from error
