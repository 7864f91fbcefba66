"""Loading a trained model from its folder, on a GPU when there is one."""

from pathlib import Path

import torch

from viscoref._formats.model_info import DialogInfo, read_info
from viscoref.models.coref.networks import CorefNetwork, saved_network
from viscoref.models.dialog.network import DialogTransformer


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def load_resolver(folder: Path) -> CorefNetwork:
    return saved_network(folder).to(best_device())


def load_ranker(folder: Path) -> DialogTransformer:
    return DialogTransformer.saved(folder, read_info(folder, DialogInfo)).to(best_device())
