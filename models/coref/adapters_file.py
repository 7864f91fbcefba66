"""A pointer stored as its trained weights alone, with the digest of the encoder that they adapt."""

from pathlib import Path
from typing import Literal

import torch
from huggingface_hub import hf_hub_download
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save

from viscoref.core.errors import DownloadError, InputError
from viscoref.core.files import file_digest, write_json
from viscoref.core.model_info import ADAPTERS_FILE, CorefInfo, write_info
from viscoref.core.resolver_settings import FineTunedSettings
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.hub import load_pretrained

_WEIGHTS_FILE = "adapters.safetensors"


class _Digests(BaseModel):
    """Each is a SHA-256."""

    format: Literal[1] = 1
    encoder: str
    adapters: str


def save_adapters(model: ResolverNetwork, folder: Path) -> None:
    if (
        not isinstance(model, VisCoref)
        or model.reads_words
        or not (settings := model.info.settings).adapter_rank
    ):
        raise InputError("only a model with an adapter_rank and a pointer_share of 1 can be kept as adapters")
    write_info(folder, model.info.model_copy(update={"negatives": []}))
    (folder / _WEIGHTS_FILE).write_bytes(save({name: one.half() for name, one in _trained(model).items()}))
    digests = _Digests(
        encoder=_encoder_digest(settings.encoder), adapters=file_digest(folder / _WEIGHTS_FILE)
    )
    write_json(folder / ADAPTERS_FILE, digests.model_dump())


def load_adapters(folder: Path, info: CorefInfo[FineTunedSettings]) -> VisCoref:
    try:
        digests = _Digests.model_validate_json((folder / ADAPTERS_FILE).read_bytes())
        if file_digest(folder / _WEIGHTS_FILE) != digests.adapters:
            raise SafetensorError
        weights = load((folder / _WEIGHTS_FILE).read_bytes())
    except (OSError, ValidationError, SafetensorError) as error:
        raise InputError(f"{folder} is damaged or from a later viscoref; restore it") from error
    if _encoder_digest(info.settings.encoder) != digests.encoder:
        raise DownloadError(
            f"the weights of {info.settings.encoder} are not those that {folder.name} was trained on; remove "
            "them from the hub's cache, or point HF_HOME at a cache that has the right ones"
        )
    model = VisCoref.untrained(info)
    with torch.no_grad():
        for name, parameter in _trained(model).items():
            parameter.copy_(weights[name])
    return model.eval()


def _trained(model: VisCoref) -> dict[str, torch.Tensor]:
    return {
        name: one
        for name, one in model.named_parameters()
        if one.requires_grad and name.startswith(("encoder.", "span_pointer."))
    }


def _encoder_digest(encoder: str) -> str:
    def fetch(name: str, trust_remote_code: bool, local_files_only: bool = False) -> Path:
        if Path(name).is_dir():
            return Path(name, "model.safetensors")
        return Path(hf_hub_download(name, "model.safetensors", local_files_only=local_files_only))

    return file_digest(load_pretrained(fetch, encoder))
