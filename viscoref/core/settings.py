"""The settings of the data stages, and those that all systems share.

A setting added after a release needs a default that keeps the earlier behaviour, so that older files load.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from viscoref.core.files import value_digest

Count = Annotated[int, Field(ge=1)]
CountOrZero = Annotated[int, Field(ge=0)]
Seed = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=0)]
Name = Annotated[str, Field(min_length=1)]
CorefProtocol = Literal["pool", "caption"]
Protocols = Annotated[list[CorefProtocol], Field(min_length=1)]
Task = Literal["coref", "dialog"]
TASKS: tuple[Task, ...] = get_args(Task)
_MAY_BE_PATHS = {
    "encoder",
    "teacher_encoder",
    "glove",
    "resolver",
    "model",
    "weights",
    "stanza_folder",
    "picture_encoder",
    "box_finder",
    "start_from",
}
CARRIED_PATH = "carried/[0-9a-f]{16}"

# Released params.yaml files and saved models hold the old names, so list here each setting that is renamed,
# with its new name, or removed, with None.
FORMER_SETTINGS: dict[str, str | None] = {}
# The validation context for settings that viscoref stored itself.
STORED = "stored"


def is_import_path(system: str) -> bool:
    """Whether it names a researcher's own system, as in `my_models.ranker:MyRanker`."""
    return bool(re.fullmatch(r"([^\W\d]\w*\.)*[^\W\d]\w*:[^\W\d]\w*", system))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _under_current_names(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict):
            return values
        current = {name: value for name, value in values.items() if name in cls.model_fields}
        for name in (name for name in values if name not in cls.model_fields):
            if (new_name := FORMER_SETTINGS.get(name, name)) in cls.model_fields:
                current[new_name] = values[name]
            # An unknown name in params.yaml is a slip to report. In a saved model it is a removed setting.
            elif new_name is not None and info.context != STORED:
                current[name] = values[name]
        return current

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that bear on a stage's unfinished work."""
        return self.model_dump()


class DemoSettings(Section):
    seed: Seed
    train_pictures: Annotated[int, Field(ge=4)]
    evaluation_pictures: Annotated[int, Field(ge=4)]
    ranking_dialogs: Annotated[int, Field(ge=50)]
    coref_dialogs: Annotated[int, Field(ge=50)]


class AcquireSettings(Section):
    source: Literal["demo", "folder", "download"]
    folder: Name
    download_pictures: bool
    download_only: list[Name] | None = None
    coco_objects: bool = False
    urls: dict[str, Name]
    keys: dict[str, str] = {}
    demo: DemoSettings


class IngestSettings(Section):
    max_rejected_share: Share


class AnalyseSettings(Section):
    backend: Literal["lexicon", "stanza", "corenlp"]
    stanza_folder: Name | None


class SelectSettings(Section):
    min_pronouns: CountOrZero
    max_pronouns: Count

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_pronouns > self.max_pronouns:
            raise ValueError("min_pronouns must not exceed max_pronouns")
        return self


class OptionsSettings(Section):
    seed: Seed
    holdout_dialogs: Count
    max_train_dialogs: Count | None


class DetectSettings(Section):
    backend: Literal["huggingface", "torchvision"]
    model: Name
    weights: Name | None
    short_side: Annotated[int, Field(ge=64, le=2048)]
    label_threshold: Share
    picture_encoder: Name | None = None
    max_rejected_share: Share

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that bear on a picture's regions."""
        return self.model_dump(exclude={"max_rejected_share"})

    @property
    def without_encoder(self) -> Self:
        """For a model that reads only the detector's results, and so needn't load the picture encoder."""
        return self.model_copy(update={"picture_encoder": None})

    def serves(self, wanted: "DetectSettings") -> bool:
        """Whether features made with these settings hold all that a model trained with `wanted` reads."""
        return wanted._wherever_kept in (self._wherever_kept, self.without_encoder._wherever_kept)

    @property
    def _wherever_kept(self) -> dict[str, Any]:
        return self.identity | {name: carried_path(value) for name, value in path_settings(self).items()}

    @model_validator(mode="after")
    def _weights_need_torchvision(self) -> Self:
        if self.weights and self.backend != "torchvision":
            raise ValueError("weights is for the torchvision back end; give a local folder as model instead")
        return self


class EvaluateCorefSettings(Section):
    protocols: Protocols


class SystemSettings(Section):
    system: str
    without_picture: Literal["text", "refuse"]


class TrainSettings(SystemSettings):
    """What the training loop reads."""

    encoder: Name
    layers: Count | None
    freeze_word_embeddings: bool
    dropout: ShareBelowOne
    precision: Literal["auto", "float32"]
    seed: Seed
    steps: Count
    batch_size: Count
    learning_rate: Weight
    head_learning_rate: Weight
    warmup_share: Share
    min_learning_rate_share: Share = 0.0
    average_share: Share = 0.0
    validate_every: Count


SomeSection = TypeVar("SomeSection", bound=Section)


@dataclass(frozen=True)
class Systems(Generic[SomeSection]):
    """The class of settings of each resolver, or of each ranker."""

    built_in: Mapping[str, type[SomeSection]]  # the first is the default
    own: type[SomeSection]
    # Switching one of these on for a system that lacks it is a mistake. Any other is just not read.
    never_ignored: tuple[str, ...]

    def class_for(self, values: Mapping[str, Any]) -> type[SomeSection]:
        system = str(values.get("system", next(iter(self.built_in))))
        if system not in self.built_in and not is_import_path(system):
            raise ValueError(
                f"{system!r} is not one of {', '.join(self.built_in)}; "
                "name a system of your own as module:Class"
            )
        return self.built_in.get(system, self.own)

    def others_settings(self, kind: type[SomeSection]) -> set[str]:
        """The names of the settings that only other systems have."""
        every = {name for other in (*self.built_in.values(), self.own) for name in other.model_fields}
        return every - set(kind.model_fields)


def path_settings(section: Section) -> dict[str, str]:
    """The section's settings that may name a file or folder."""
    return {name: value for name, value in section if name in _MAY_BE_PATHS and value}


def carried_path(named: str) -> str:
    """Where a shared model keeps its copy of what a setting names. The copy's own path gives the same."""
    found = re.search(rf"{CARRIED_PATH}\Z", Path(named).as_posix())
    return found[0] if found else f"carried/{value_digest(named)[:16]}"


def relative_paths(section: Section, root: Path) -> set[str]:
    """The files and folders that the section names from the workspace, as against models on the hub."""
    named = path_settings(section).values()
    return {value for value in named if not Path(value).is_absolute() and (root / value).exists()}
