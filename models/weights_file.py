"""A model's weights file, with a checksum beside it that shows whether a copy is whole."""

import shutil
from collections import defaultdict
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from viscoref.core.errors import InputError
from viscoref.core.files import file_digest

_WEIGHTS_FILE = "weights.safetensors"
_CHECKSUM_FILE = "weights.sha256"  # as `sha256sum` writes it


def save_weights(network: nn.Module, folder: Path) -> None:
    weights, checksum = folder / _WEIGHTS_FILE, folder / _CHECKSUM_FILE
    state = network.state_dict()
    # Copies, because on CUDA an LSTM's weights are views of one buffer, which safetensors refuses.
    save_file({name: state[name].to("cpu", copy=True).contiguous() for name, *_ in _tied(network)}, weights)
    checksum.write_bytes(f"{file_digest(weights)}  {_WEIGHTS_FILE}\n".encode())
    # safetensors makes a file that only its owner can read, whatever the umask.
    shutil.copymode(checksum, weights)


def load_weights(network: nn.Module, folder: Path) -> None:
    weights, checksum = folder / _WEIGHTS_FILE, folder / _CHECKSUM_FILE
    try:
        state = load_file(weights)
        for names in _tied(network):
            if stored := [name for name in names if name in state]:
                state |= dict.fromkeys(names, state[stored[0]])
        network.load_state_dict(state)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{weights} is missing or damaged; restore it") from error
    if checksum.exists():
        if checksum.read_bytes().split()[:1] != [file_digest(weights).encode()]:
            raise InputError(
                f"{weights} is damaged, for it doesn't match {_CHECKSUM_FILE}; restore it, or remove that "
                "file if you changed the weights on purpose"
            )
    # The first release stored no checksum. A copy that was cut short is often filled up with zeros.
    elif any(isinstance(one, nn.LayerNorm) and not one.weight.any() for one in network.modules()):
        raise InputError(f"{weights} is damaged, for a whole layer is zeros; restore it")


def _tied(network: nn.Module) -> list[list[str]]:
    """Each distinct tensor's names, in order. It is stored under one of them."""
    names = defaultdict(list)
    for name, one in sorted(network.state_dict().items()):
        names[one.data_ptr(), one.dtype, one.shape, one.stride()].append(name)
    return list(names.values())
