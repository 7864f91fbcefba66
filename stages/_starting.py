"""Going on from a trained resolver, which the setting `start_from` names."""

from dataclasses import replace
from pathlib import Path

from viscoref.core.errors import InputError, SettingsError
from viscoref.core.model_info import INFO_FILE, READY_MODELS, CorefInfo, read_info
from viscoref.core.paths import Workspace
from viscoref.core.progress import say
from viscoref.core.resolver_settings import FineTunedSettings, TrainedResolverSettings
from viscoref.models.coref.systems import saved_network, started_network
from viscoref.pipelines.data.coref_data import CorefData
from viscoref.pipelines.tracking.locate import named_model

# The settings that decide which weights a network has, and what they mean.
_SHAPE = ("encoder", "layers", "glove", "picture_vector", "scale_coarse_score", "adapter_rank")


def start_folder(workspace: Workspace, variant: str) -> Path | None:
    settings = workspace.settings.coref_variant(variant)
    if not (isinstance(settings, TrainedResolverSettings) and settings.start_from):
        return None
    name, path = settings.start_from, workspace.root / Path(settings.start_from).expanduser()
    if path.resolve() == workspace.output("train_coref", variant).resolve():
        raise SettingsError(
            f"params.yaml: start_from is {name}, which this training replaces; "
            "copy that model out with `viscoref export DIR`, and name the copy"
        )
    folder = named_model(path if path.exists() and name not in READY_MODELS else name)
    if not (folder / INFO_FILE).is_file():
        raise SettingsError(
            f"params.yaml: start_from is {name}, which holds no model; train it, or name another"
        )
    if (system := read_info(folder, CorefInfo).settings.system) != settings.system:
        raise SettingsError(
            f"params.yaml: {variant} has the system {settings.system}, and start_from names a model of "
            f"{system}; set {variant}'s start_from to null, or its system to {system}"
        )
    return folder


def shaped_like(
    start: Path, info: CorefInfo[TrainedResolverSettings], data: CorefData
) -> tuple[CorefInfo[TrainedResolverSettings], CorefData]:
    """Return `info` and `data` with the encoder and the caption guesser of the model in `start`."""
    model, ours = saved_network(start), info.settings
    theirs = model.info.settings
    if not model.reads_words and isinstance(ours, FineTunedSettings) and not ours.pointer_share:
        raise SettingsError(
            f"params.yaml: start_from is {ours.start_from}, which has only a pointer, and a pointer_share "
            "of 0 would drop it; raise pointer_share, or set start_from to null"
        )
    shape = {name: value for name, value in theirs if name in _SHAPE}
    if isinstance(theirs, FineTunedSettings) and model.reads_words:
        shape |= {
            "caption_guess_objects": theirs.guesses_from_objects,
            "pool_loss_weight": theirs.pool_loss_weight,
        }
    info = info.model_copy(
        update={
            "settings": ours.model_copy(update=shape),
            **(info if info.negatives else model.info).model_dump(
                include={"negatives", "published_negatives"}
            ),
            "picture_width": model.info.picture_width,
            "guessed_words": model.info.guessed_words,
            "has_published_words": model.info.has_published_words or not model.info.guessed_words,
        }
    )
    try:
        if model.reads_words:
            started_network(start, info)
    except InputError as error:
        raise SettingsError(
            f"params.yaml: the weights of start_from, {ours.start_from}, don't fit these settings; give "
            f"visual_weight, max_phrase_words and the network's sizes the values in {start / INFO_FILE}"
        ) from error
    say(f"starting from {ours.start_from}, which has {theirs.layers or 'all'} layers of {theirs.encoder}")
    return info, replace(data, guesser=getattr(model, "guesser", None))
