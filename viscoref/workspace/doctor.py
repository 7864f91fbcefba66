"""Checking a workspace before hours go into it. It contacts only the user's MLflow server and cluster."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil
from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from viscoref.core.errors import ResourceError, ViscorefError
from viscoref.core.files import read_json
from viscoref.core.model_info import INFO_FILE, READY_MODELS, CorefInfo, read_info
from viscoref.core.params import Settings
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, warn
from viscoref.core.ranker_settings import DialogSettings
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.core.resources import asked_resources, cluster_address, local_gpus, uses_local_gpus
from viscoref.core.settings import Task, TrainSettings
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.data_files import Kind
from viscoref.english.corenlp.jars import jar_folder, require_corenlp
from viscoref.models.encoders.families import check_encoder
from viscoref.pipelines.runtime.gpu_check import check_gpus

_GB = 1e9
_BYTES_PER_PICTURE = 210e3  # with the picture encoder's embeddings
_BYTES_PER_VARIANT = 2e9  # a whole RoBERTa, its copy in DVC's cache, and two checkpoints
_DOWNLOAD_BYTES = 21e9
_MEMORY_WANTED = 8e9
_NEEDED: dict[Task, list[tuple[tuple[Kind, ...], str, str]]] = {
    "coref": [
        (
            ("vispro", "chats", "rewrites"),
            split,
            f"{split}.vispro.1.1.jsonlines (or your own chats as {split}.jsonl)",
        )
        for split in ("train", "val", "test")
    ],
    "dialog": [
        (("visdial", "dialogs"), "train", "visdial_1.0_train.json"),
        (("visdial",), "val", "visdial_1.0_val.json"),
    ],
}


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "untried", "warning", "error"]
    message: str


def examine(workspace: Workspace) -> list[Finding]:
    try:
        settings = workspace.settings
    except ViscorefError as error:
        return [Finding("settings", "error", str(error))]
    findings, catalog = [Finding("settings", "ok", f"profile {settings.profile}")], Catalog()
    for check, found in (
        ("data", _data(workspace, catalog)),
        ("weights", _weights(workspace)),
        ("encoders", _encoders(workspace)),
        ("corenlp", _corenlp(settings)),
        ("disk", _disk(workspace, catalog)),
        ("resources", _resources()),
        ("gpus", _gpus(settings)),
        ("tracking", _tracking(workspace)),
    ):
        try:
            findings += found
        except ViscorefError as error:
            findings.append(Finding(check, "error", str(error)))
    return findings


def examine_data(workspace: Workspace) -> list[Finding]:
    """Run only the checks of the data, which apply whether the run is local or on a cluster."""
    return list(_data(workspace, Catalog()))


def check_cluster_gpus() -> None:
    """Raise if a node of the cluster that RAY_ADDRESS names has a GPU that can't do the work."""
    if not cluster_address() or asked_resources().gpus == 0:
        return
    from viscoref.pipelines.runtime.cluster import check_gpu_nodes, ray_cluster

    with ExitStack() as stack:
        try:
            stack.enter_context(ray_cluster())
        except ResourceError as error:
            warn(str(error))  # no error, because the stages that are out of date may not need the cluster
        else:
            check_gpu_nodes()


def _data(workspace: Workspace, catalog: Catalog) -> Iterator[Finding]:
    settings = workspace.settings
    catalog.add_folder(workspace.data)
    catalog.remove_copies()
    if settings.acquire.source == "folder":
        catalog.score_on_val_without_test()
    catalog.match_named_pictures(settings.acquire.keys)
    pictures = counted(len(catalog.pictures()), "picture")
    own = f"{counted(len(catalog.files), 'data file')} and {pictures} in {workspace.data}"
    yield from (Finding("files", "warning", message) for message in catalog.warnings())
    if settings.acquire.source == "demo":
        if catalog.files:
            yield Finding(
                "data", "warning", f"{own} join the demo corpus; for them alone, set acquire.source to folder"
            )
        else:
            yield Finding("data", "ok", "the demo corpus is generated (synthetic)")
        return
    if settings.acquire.source == "download":
        from viscoref.pipelines.data.sources import official_sources

        only = settings.acquire.download_only
        official_sources(settings.acquire.urls, only=only)
        others = "the other official files" if only is None else "those of acquire.download_only"
        yield Finding("data", "untried", f"{own}; {others} are downloaded when acquire runs")
        return
    yield Finding("data", "ok", own)
    refusing = [
        name for name in settings.run.dialog if settings.dialog_variant(name).without_picture == "refuse"
    ]
    if refusing and not (catalog.picture_paths or catalog.picture_count()):
        message = f"{workspace.data} has no pictures; add them, or set train_dialog.without_picture to text"
        yield Finding("data", "error", message)
    for task, needs in _NEEDED.items():
        if task == "coref" and (catalog.has("chats", "train") or catalog.has("rewrites", "train")):
            needs = [need for need in needs if need[1] != "val"]  # some can be held out
        missing = [
            name for kinds, split, name in needs if not any(catalog.has(kind, split) for kind in kinds)
        ]
        if missing and settings.enabled(task):
            message = f"{workspace.data} lacks {', '.join(missing)}; add that, or set run.{task} to []"
            yield Finding("data", "error", message)


def _weights(workspace: Workspace) -> Iterator[Finding]:
    settings = workspace.settings
    if (file := settings.detect.weights) and not (workspace.root / Path(file).expanduser()).is_file():
        yield Finding("weights", "error", f"detect.weights: {file} is not a file; correct the path")
    for resolver in _trained_resolvers(settings):
        start = resolver.start_from or ""
        if start.startswith((".", "/", "~")) and not (workspace.root / Path(start).expanduser()).is_dir():
            yield Finding("weights", "error", f"train_coref.start_from: {start} is no folder; correct it")
    for name in sorted(_hub_models(settings)):
        if ((folder := workspace.root / Path(name).expanduser()) / "config.json").is_file():
            yield Finding("weights", "ok", f"{name} is a local folder with a model's config.json")
        elif folder.is_dir():
            yield Finding(
                "weights", "error", f"{name} has no config.json; save the model there, or name another"
            )
        elif name.startswith((".", "/", "~")) or name.count("/") > 1 or " " in name:
            yield Finding("weights", "error", f"{name} is neither a folder nor a model's name; correct it")
        elif _is_cached(name):
            yield Finding("weights", "ok", f"{name} is cached")
        elif constants.HF_HUB_OFFLINE:
            yield Finding(
                "weights", "warning", f"{name} isn't cached and can't be fetched; unset HF_HUB_OFFLINE"
            )
        else:
            yield Finding("weights", "untried", f"{name} isn't cached, and will be sought on the model hub")


def _is_cached(name: str) -> bool:
    def has(*files: str) -> bool:
        return any(isinstance(try_to_load_from_cache(name, file), str) for file in files)

    return (
        has("config.json")
        and has("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
        and has("tokenizer.json", "vocab.txt", "vocab.json", "preprocessor_config.json")
    )


def _encoders(workspace: Workspace) -> Iterator[Finding]:
    """Check the encoders that are on disk. Any other is checked when its stage starts, before Ray does."""
    for settings in _networks(workspace.settings):
        config = workspace.root / Path(settings.encoder).expanduser() / "config.json"
        if not config.is_file():
            with suppress(HFValidationError):  # the weights' check reports a name like that
                config = Path(str(try_to_load_from_cache(settings.encoder, "config.json")))
        if config.is_file():
            try:
                check_encoder(dict(read_json(config)), settings)
            except (TypeError, ValueError):
                yield Finding("encoders", "error", f"{config} is damaged; save or fetch it again")


def _trained_resolvers(settings: Settings) -> list[TrainedResolverSettings]:
    resolvers = map(settings.coref_variant, settings.run.coref)
    return [one for one in resolvers if isinstance(one, TrainedResolverSettings)]


def _as_started(resolver: TrainedResolverSettings) -> TrainedResolverSettings:
    """A ready model decides the encoder, and doesn't hold its weights."""
    folder = READY_MODELS.get(resolver.start_from or "")
    if not (folder and (folder / INFO_FILE).exists()):
        return resolver
    ready = read_info(folder, CorefInfo).settings
    return resolver.model_copy(update=ready.model_dump(include={"encoder", "layers"}))


def _networks(settings: Settings) -> list[TrainSettings | DialogSettings]:
    resolvers = list(map(_as_started, _trained_resolvers(settings)))
    teachers = [one.teacher for one in resolvers if one.self_training_share]
    return [*resolvers, *teachers, *map(settings.dialog_variant, settings.run.dialog)]


def _hub_models(settings: Settings) -> set[str]:
    names = {one.encoder for one in _networks(settings)}
    names |= {one.box_finder for one in _trained_resolvers(settings) if one.box_finder}
    names |= {settings.detect.picture_encoder} if settings.detect.picture_encoder else set()
    return names | ({settings.detect.model} if settings.detect.backend == "huggingface" else set())


def _corenlp(settings: Settings) -> Iterator[Finding]:
    users = [settings.analyse.backend, *(settings.coref_variant(name).system for name in settings.run.coref)]
    if any(name.startswith("corenlp") for name in users):
        require_corenlp()
        yield Finding("corenlp", "ok", f"its jars are in {jar_folder()}")


def _disk(workspace: Workspace, catalog: Catalog) -> Iterator[Finding]:
    settings, free = workspace.settings, shutil.disk_usage(workspace.root).free
    downloading = settings.acquire.source == "download" and settings.acquire.download_pictures
    pictures = 133_351 if downloading else catalog.picture_count()
    # Each output is there twice: DVC keeps a copy.
    wanted = 2 * pictures * _BYTES_PER_PICTURE + _DOWNLOAD_BYTES * downloading
    wanted += _BYTES_PER_VARIANT * (1 + settings.run.seeds * len(settings.run.coref + settings.run.dialog))
    if not os.access(workspace.root, os.W_OK):
        yield Finding("disk", "error", f"{workspace.root} can't be written to; change its rights")
    elif free < wanted:
        message = (
            f"{free / _GB:.1f} GB is free, and a whole run takes about {wanted / _GB:.1f}; free some space"
        )
        yield Finding("disk", "warning", message)
    else:
        yield Finding("disk", "ok", f"{free / _GB:,.0f} GB free; a whole run takes about {wanted / _GB:.1f}")


def _resources() -> Iterator[Finding]:
    asked = asked_resources()
    if address := cluster_address():
        yield Finding("resources", "untried", f"the models run on the Ray cluster at {address}")
        return
    memory = psutil.virtual_memory().total
    gpus = local_gpus()
    found = f"{os.cpu_count()} CPUs, {gpus} NVIDIA GPUs and {memory / _GB:.0f} GB of memory"
    if asked.gpus and asked.gpus > gpus:
        yield Finding("resources", "error", f"VISCOREF_GPUS is {asked.gpus}, with {found}; lower it")
    elif asked.workers and asked.workers > ((asked.gpus != 0 and gpus) or os.cpu_count() or 1):
        yield Finding("resources", "error", f"VISCOREF_WORKERS is {asked.workers}, with {found}; lower it")
    elif memory < _MEMORY_WANTED:
        yield Finding("resources", "warning", f"{found}; if a worker is killed, set VISCOREF_WORKERS=1")
    else:
        yield Finding("resources", "ok", found)


def _gpus(settings: Settings) -> Iterator[Finding]:
    if uses_local_gpus():
        yield Finding("gpus", "ok", check_gpus())
    elif settings.profile == "full" and not cluster_address() and asked_resources().gpus != 0:
        message = (
            "no GPU was found, and the full profile would take weeks without one; check nvidia-smi and "
            "CUDA_VISIBLE_DEVICES, give a container its GPUs, or set VISCOREF_GPUS=0 to use the CPU"
        )
        yield Finding("gpus", "warning", message)


def _tracking(workspace: Workspace) -> Iterator[Finding]:
    if workspace.tracking_uri != f"sqlite:///{workspace.mlflow_store}":
        from viscoref.pipelines.tracking.runs import Tracker

        Tracker(workspace).check()
        yield Finding("tracking", "ok", "the store that MLFLOW_TRACKING_URI names has answered")
        return
    place = next(one for one in (workspace.mlflow_store, *workspace.mlflow_store.parents) if one.exists())
    if os.access(place, os.W_OK):
        yield Finding("tracking", "ok", f"runs go to {workspace.mlflow}, which can be written to")
    else:
        yield Finding("tracking", "error", f"{place} can't be written to; change its rights")
