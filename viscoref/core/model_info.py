"""model.json: all that a model folder needs, beside its weights and tokenizer, to predict."""

import json
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, ValidationError

from viscoref.core.errors import InputError
from viscoref.core.files import write_json
from viscoref.core.settings import (
    STORED,
    AnalyseSettings,
    CorefSettings,
    DetectSettings,
    DialogSettings,
    Section,
    Task,
)

INFO_FILE = "model.json"
TRAINING_FILE = "training.json"

# These are stored only where they are used. MLflow may have loaded the first release's code along with one of
# its models, and that code refuses a setting that it doesn't know.
ADDED_SINCE_FIRST_RELEASE: dict[type[Section], tuple[str, ...]] = {
    DetectSettings: ("picture_encoder",),
    CorefSettings: (
        "caption_guess_objects",
        "alignment_loss_weight",
        "pool_loss_weight",
        "further_antecedent_threshold",
        "object_dropout",
        "box_finder",
        "box_dialogs",
        "chat_share",
        "start_from",
        "mention_loss_weight",
        "scale_coarse_score",
        "average_share",
        "own_settings",
    ),
    DialogSettings: (
        "system",
        "picture_dropout",
        "matcher_epochs",
        "matcher_picture_epochs",
        "matcher_share",
        "shortlist",
        "average_share",
        "recurrent_width",
        "recurrent_layers",
        "own_settings",
    ),
}


class ModelInfo(Section):
    format: Literal[1] = 1
    synthetic: bool  # trained on the demo corpus
    detect: DetectSettings


class CorefInfo(ModelInfo):
    task: Literal["coref"] = "coref"
    settings: CorefSettings
    # Phrases of the training captions, repeats included, from which pools draw their negatives.
    negatives: list[str]
    picture_width: int | None = None  # of the picture vector, if it reads one
    guessed_words: list[str] = Field(default_factory=list)  # of its caption guesser, if it has one


class DialogInfo(ModelInfo):
    task: Literal["dialog"] = "dialog"
    settings: DialogSettings
    analyse: AnalyseSettings
    feature_width: int | None  # None if no training dialog had a picture


Info = TypeVar("Info", CorefInfo, DialogInfo)
_KINDS: dict[Task, type[CorefInfo | DialogInfo]] = {"coref": CorefInfo, "dialog": DialogInfo}


def write_info(folder: Path, info: ModelInfo) -> None:
    values = info.model_dump()
    for name, section in info:
        for setting in ADDED_SINCE_FIRST_RELEASE.get(type(section), ()):
            if values[name][setting] == type(section).model_fields[setting].default:
                del values[name][setting]
    write_json(folder / INFO_FILE, values)


def read_info(folder: Path, kind: type[Info]) -> Info:
    info = read_any_info(folder)
    if not isinstance(info, kind):
        task = kind.model_fields["task"].default
        raise InputError(f"{folder} holds a {info.task} model; name a {task} model")
    return info


def read_task(folder: Path) -> Task:
    return read_any_info(folder).task


def read_any_info(folder: Path) -> CorefInfo | DialogInfo:
    path = folder / INFO_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no model; train one with `viscoref run`, or name one with --model")
    try:
        values = json.loads(path.read_bytes())
        if values["format"] != 1:
            raise InputError(f"{path} has format {values['format']}, from a later release; upgrade viscoref")
        return _KINDS[values["task"]].model_validate(values, context=STORED)
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged; restore it, or train the model again") from error
