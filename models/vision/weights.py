"""Finding a detector's weights on disk, and downloading them if they aren't there yet."""

import json
from http.client import HTTPException
from pathlib import Path

from viscoref.core.errors import DownloadError, InputError, SettingsError
from viscoref.core.settings import DetectSettings

HUGGINGFACE_TYPES = ("detr", "conditional_detr", "rt_detr", "rt_detr_v2", "d_fine")
TORCHVISION_MODELS = (
    "fasterrcnn_resnet50_fpn",
    "fasterrcnn_resnet50_fpn_v2",
    "retinanet_resnet50_fpn",
    "retinanet_resnet50_fpn_v2",
)
HUGGINGFACE_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


def huggingface_folder(settings: DetectSettings) -> Path:
    """The folder that holds the model: the user's own, or one in the hub's cache."""
    from viscoref.models.hub import load_pretrained

    name = settings.model
    if name in TORCHVISION_MODELS:
        raise SettingsError(f"detect.model {name!r} is one of torchvision's; set detect.backend: torchvision")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return load_pretrained(_hub_folder, name)
    for file in HUGGINGFACE_FILES:
        if not (folder / file).is_file():
            raise InputError(
                f"detect.model: {name} has no {file}; "
                "save both the model and its image processor there with save_pretrained"
            )
    _check_type(folder / "config.json", name)
    return folder


def _hub_folder(name: str, local_files_only: bool = False, **_: object) -> Path:
    from huggingface_hub import hf_hub_download

    for file in HUGGINGFACE_FILES:
        path = Path(hf_hub_download(name, file, local_files_only=local_files_only))
        if file == "config.json":
            _check_type(path, name)  # before the large file is fetched
    return path.parent


def _check_type(
    config: Path, name: str, setting: str = "detect.model", types: tuple[str, ...] = HUGGINGFACE_TYPES
) -> None:
    try:
        model_type = json.loads(config.read_bytes())["model_type"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{config} names no model_type in valid JSON; save or fetch it again") from error
    if model_type not in types:
        raise SettingsError(f"{setting} {name!r} is a {model_type} model; use one of type {', '.join(types)}")


def picture_encoder_folder(name: str) -> Path:
    return _model_folder(name, "detect.picture_encoder", ("siglip",))


def box_finder_folder(name: str) -> Path:
    return _model_folder(name, "train_coref.box_finder", ("owlvit",))


def _model_folder(name: str, setting: str, types: tuple[str, ...]) -> Path:
    """The user's own folder, or the one in the hub's cache, with the model and its tokenizer."""
    from huggingface_hub import hf_hub_download
    from transformers import AutoTokenizer

    from viscoref.models.hub import load_pretrained

    # Files are fetched by name, because some mirrors of the hub can't list a model's files.
    def fetch(name: str, local_files_only: bool = False, **options: object) -> Path:
        config = Path(hf_hub_download(name, "config.json", local_files_only=local_files_only))
        _check_type(config, name, setting, types)  # before the large file is fetched
        if not local_files_only:
            # It knows its own files. The weights come last, so a cache that has them has these too.
            AutoTokenizer.from_pretrained(name, **options)
        for file in HUGGINGFACE_FILES:
            hf_hub_download(name, file, local_files_only=local_files_only)
        return config.parent

    if not (folder := Path(name).expanduser()).is_dir():
        return load_pretrained(fetch, name)
    for file in HUGGINGFACE_FILES:
        if not (folder / file).is_file():
            raise InputError(f"{setting}: {name} has no {file}; save the model and its processor there")
    _check_type(folder / "config.json", name, setting, types)
    return folder


def torchvision_file(settings: DetectSettings) -> Path:
    """The user's weights file, or else torchvision's COCO weights in torch's cache."""
    if settings.model not in TORCHVISION_MODELS:
        raise SettingsError(
            f"detect.model {settings.model!r} is not for the torchvision back end; "
            f"use one of {', '.join(TORCHVISION_MODELS)}"
        )
    if settings.weights is None:
        return _official_file(settings.model)
    path = Path(settings.weights).expanduser()
    if not path.is_file():
        raise InputError(
            f"detect.weights: {path} is not a file; correct it, or use null to download the COCO weights"
        )
    return path


def _official_file(model: str) -> Path:
    from torch import hub
    from torchvision.models import get_model_weights

    url: str = get_model_weights(model).COCO_V1.url
    path = Path(hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not path.is_file():
        # The file's name ends with the start of its SHA-256.
        checksum = path.stem.rpartition("-")[2]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            hub.download_url_to_file(url, str(path), hash_prefix=checksum, progress=False)
        except (OSError, HTTPException, RuntimeError) as error:
            raise DownloadError(
                f"{url} can't be downloaded ({error}); check the connection, "
                "or name a copy of that file in detect.weights"
            ) from error
    return path
