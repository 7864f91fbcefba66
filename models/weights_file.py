"""A model's weights file, with a checksum beside it that shows whether a copy is whole."""

import shutil
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import nn

from viscoref.core.errors import InputError
from viscoref.core.files import file_digest

_WEIGHTS_FILE = "weights.safetensors"
_CHECKSUM_FILE = "weights.sha256"  # as `sha256sum` writes it


def save_weights(network: nn.Module, folder: Path) -> None:
    weights, checksum = folder / _WEIGHTS_FILE, folder / _CHECKSUM_FILE
    save_model(network, str(weights))
    checksum.write_bytes(f"{file_digest(weights)}  {_WEIGHTS_FILE}\n".encode())
    # safetensors makes a file that only its owner can read, whatever the umask.
    shutil.copymode(checksum, weights)


def load_weights(network: nn.Module, folder: Path) -> None:
    weights, checksum = folder / _WEIGHTS_FILE, folder / _CHECKSUM_FILE
    try:
        load_model(network, weights)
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
