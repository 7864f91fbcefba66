"""model.json: all that a model folder needs, beside its weights and tokenizer, to predict."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal

from pydantic import Field, SerializeAsAny, ValidationError
from typing_extensions import TypeVar

from viscoref.core.errors import InputError
from viscoref.core.files import write_json
from viscoref.core.ranker_settings import RANKERS, DialogSettings
from viscoref.core.resolver_settings import READY_NAMES, RESOLVERS, CorefSettings
from viscoref.core.settings import CARRIED_PATH, STORED, AnalyseSettings, DetectSettings, Section, Task

INFO_FILE = "model.json"
TRAINING_FILE = "training.json"
BANK_FILE = "answers.parquet"  # a ranker's; it has the user's own text, and stays in the workspace
MATCHER_FOLDER = "matcher"
READY_MODELS = {name: Path(__file__).parents[1] / "ready" / name for name in READY_NAMES}
READY_RANKER = Path(__file__).parents[1] / "ready" / "ready-ranker"
OBJECT_CHOICE_FILE = "object_choice.safetensors"  # of a resolver that can name what only a picture shows
ADAPTERS_FILE = "adapters.json"  # in a folder that leaves the encoder's own weights to the model hub

# A network names its own class of settings, as in `CorefInfo[FineTunedSettings]`.
OfResolver = TypeVar("OfResolver", bound=CorefSettings, default=CorefSettings, covariant=True)
OfRanker = TypeVar("OfRanker", bound=DialogSettings, default=DialogSettings, covariant=True)


class ModelInfo(Section):
    format: Literal[1] = 1
    synthetic: bool  # trained on the demo corpus
    detect: DetectSettings
    # Whether its caption guesser's or matcher's words are known to owe nothing to a user's own dialogs.
    has_published_words: bool = False


class CorefInfo(ModelInfo, Generic[OfResolver]):
    task: Literal["coref"] = "coref"
    settings: SerializeAsAny[OfResolver]
    # Phrases of the training captions, repeats included, from which pools draw their negatives.
    negatives: list[str]
    published_negatives: int = 0  # how many, from the first, are VisPro's own and may be shared
    picture_width: int | None = None  # of the picture vector, if it reads one
    guessed_words: list[str] = Field(default_factory=list)  # of its caption guesser, if it has one


class DialogInfo(ModelInfo, Generic[OfRanker]):
    task: Literal["dialog"] = "dialog"
    settings: SerializeAsAny[OfRanker]
    analyse: AnalyseSettings
    feature_width: int | None  # None if no training dialog had a picture


Info = TypeVar("Info", CorefInfo, DialogInfo)
_KINDS: dict[Task, type[CorefInfo | DialogInfo]] = {"coref": CorefInfo, "dialog": DialogInfo}


def unpackaged(folder: Path) -> Path:
    """Return the model folder inside an MLflow model, or else `folder`. The packaged code is never run."""
    inside = sorted(folder.glob(f"artifacts/*/{INFO_FILE}")) if (folder / "MLmodel").is_file() else []
    return inside[0].parent if inside else folder


def write_info(folder: Path, info: ModelInfo) -> None:
    write_json(folder / INFO_FILE, info.model_dump())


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
        values = json.loads(path.read_bytes(), object_hook=partial(_with_carried_found, folder))
        if values["format"] != 1:
            raise InputError(f"{path} has format {values['format']}, from a later release; upgrade viscoref")
        kind = (RESOLVERS if values["task"] == "coref" else RANKERS).class_for(values["settings"])
        values["settings"] = kind.model_validate(values["settings"], context=STORED)
        return _KINDS[values["task"]].model_validate(values, context=STORED)
    except (ValidationError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged; restore it, or train the model again") from error


def _with_carried_found(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    return values | {
        name: str(folder.absolute() / value)
        for name, value in values.items()
        if isinstance(value, str) and re.fullmatch(CARRIED_PATH, value)
    }
