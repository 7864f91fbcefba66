"""The types of params.yaml. A setting added after a release needs a default, so that older files load."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from viscoref.core.errors import SettingsError

Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Name = Annotated[str, Field(min_length=1)]
VariantName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
CorefProtocol = Literal["pool", "caption"]
CorefSystem = Literal[
    "fine_tuned",
    "end_to_end",
    "nearest_agreeing",
    "corenlp_deterministic",
    "corenlp_statistical",
    "corenlp_neural",
]
DialogSystem = Literal["transformer", "late_fusion", "hierarchical", "memory_network", "vision_language"]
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

# Released params.yaml files and saved models hold the old names, so list here each setting that is renamed,
# with its new name, or removed, with None.
FORMER_SETTINGS: dict[str, str | None] = {}
# The validation context for settings that viscoref stored itself.
STORED = "stored"


def is_import_path(system: str) -> bool:
    """Whether it names a researcher's own system, as in `my_models.ranker:MyRanker`."""
    return bool(re.fullmatch(r"([^\W\d]\w*\.)*[^\W\d]\w*:[^\W\d]\w*", system))


def _built_in_or_own(built_in: Any) -> AfterValidator:
    def check(system: str) -> str:
        if system not in get_args(built_in) and not is_import_path(system):
            raise ValueError(
                f"{system!r} is not one of {', '.join(get_args(built_in))}; "
                "name a system of your own as module:Class"
            )
        return system

    return AfterValidator(check)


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
    demo: DemoSettings


class IngestSettings(Section):
    max_rejected_share: Share


class AnalyseSettings(Section):
    backend: Literal["lexicon", "stanza", "corenlp"]
    stanza_folder: Name | None


class SelectSettings(Section):
    min_pronouns: Annotated[int, Field(ge=0)]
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
        return wanted.identity in (self.identity, self.without_encoder.identity)

    @model_validator(mode="after")
    def _weights_need_torchvision(self) -> Self:
        if self.weights and self.backend != "torchvision":
            raise ValueError("weights is for the torchvision back end; give a local folder as model instead")
        return self


class TrainSettings(Section):
    system: str
    own_settings: dict[str, JsonValue] | None = None
    encoder: Name
    layers: Count | None
    freeze_word_embeddings: bool
    dropout: Annotated[float, Field(ge=0, lt=1)]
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
    without_picture: Literal["text", "refuse"]


class CorefSettings(TrainSettings):
    system: Annotated[str, _built_in_or_own(CorefSystem)] = "fine_tuned"
    protocols: Protocols
    vd_ref_share: Annotated[float, Field(ge=0, lt=1)]
    chat_share: Annotated[float, Field(ge=0, lt=1)] = 0.5
    start_from: Name | None = None
    keep_out_visdial: bool = False
    max_phrase_words: Annotated[int, Field(ge=1, le=30)]
    visual_weight: Share
    link_threshold: Annotated[float, Field(gt=0, lt=1)]
    further_antecedent_threshold: Share = 0.0
    decoding: Literal["clusters", "links"] = "clusters"
    type_loss_weight: Weight = 1.0
    self_training_share: Annotated[float, Field(ge=0, lt=1)] = 0.0
    teacher_steps: Count = 1000
    teacher_encoder: Name | None = None
    caption_guess_dialogs: Annotated[int, Field(ge=0)] = 0
    caption_guess_objects: bool = False
    alignment_loss_weight: Weight = 0.0
    pool_loss_weight: Weight = 0.0
    object_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    box_finder: Name | None = None
    box_dialogs: Annotated[int, Field(ge=0)] = 0
    mention_loss_weight: Weight = 0.0
    scale_coarse_score: bool = False
    picture_vector: bool = False
    glove: Name | None = None

    @property
    def is_network(self) -> bool:
        return self.system in ("fine_tuned", "end_to_end") or is_import_path(self.system)

    @property
    def guesses_captions(self) -> bool:
        return bool(self.caption_guess_dialogs) and self.system == "fine_tuned" and "pool" in self.protocols

    @property
    def guesses_from_objects(self) -> bool:
        return self.caption_guess_objects and self.visual_weight > 0

    @property
    def teacher(self) -> Self:
        """The settings of the model that labels the dialogs for self-training."""
        changes: dict[str, Any] = {"steps": self.teacher_steps, "self_training_share": 0.0}
        if self.teacher_encoder:
            changes |= {"encoder": self.teacher_encoder, "layers": None}
        return self.model_copy(update=changes)

    @model_validator(mode="after")
    def _fits_the_system(self) -> Self:
        if self.system != "end_to_end" and (self.picture_vector or self.glove):
            raise ValueError("picture_vector and glove are for the system end_to_end")
        if self.system != "end_to_end" and (self.mention_loss_weight or self.scale_coarse_score):
            raise ValueError("mention_loss_weight and scale_coarse_score are for the system end_to_end")
        if self.self_training_share and "caption" not in self.protocols:
            raise ValueError("self-training's teacher reads the caption; add caption to protocols")
        return self


class DialogSettings(TrainSettings):
    system: Annotated[str, _built_in_or_own(DialogSystem)] = "transformer"
    attention: Literal["shared", "cross"] = "shared"
    samples_per_dialog: Count = 8
    options_per_round: Annotated[int, Field(ge=2, le=100)]
    hard_negative_share: Annotated[float, Field(ge=0, lt=1)]
    hard_negatives: Literal["similar", "frequent"] = "similar"
    option_separator: bool = True
    max_positions: Annotated[int, Field(ge=32)]
    mask_share: Annotated[float, Field(ge=0, lt=1)]
    word_loss_weight: Weight
    region_loss_weight: Weight
    tag_loss_weight: Weight
    tag_embedding: bool
    sentence_embedding: bool
    dense_steps: Annotated[int, Field(ge=0)] = 0
    picture_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    resolver: Name | None = None
    matcher_epochs: Annotated[int, Field(ge=0)] = 0
    matcher_picture_epochs: Count = 2
    matcher_share: Share = 0.5
    shortlist: Count | None = None
    recurrent_width: Count = 128
    recurrent_layers: Count = 1

    @property
    def is_trained(self) -> bool:
        return self.system != "vision_language"

    @model_validator(mode="after")
    def _fits_the_system(self) -> Self:
        if self.system != "transformer" and (self.matcher_epochs or self.resolver):
            raise ValueError(
                "matcher_epochs and resolver are for the system transformer; set them to 0 and null here"
            )
        return self

    @model_validator(mode="after")
    def _dense_steps_fit(self) -> Self:
        if self.dense_steps > self.steps:
            raise ValueError("dense_steps are the last of steps, and must not exceed them")
        return self


class EvaluateCorefSettings(Section):
    protocols: Protocols


class RunSettings(Section):
    coref: list[VariantName]
    dialog: list[VariantName]
    seeds: Count = 1


class Variants(Section):
    coref: dict[VariantName, dict[str, Any]]
    dialog: dict[VariantName, dict[str, Any]]


class Settings(Section):
    format: Literal[1]
    profile: Name
    run: RunSettings
    variants: Variants
    acquire: AcquireSettings
    ingest: IngestSettings
    analyse: AnalyseSettings
    select: SelectSettings
    options: OptionsSettings
    detect: DetectSettings
    train_coref: CorefSettings
    train_dialog: DialogSettings
    evaluate_coref: EvaluateCorefSettings

    def enabled(self, task: Task) -> list[str]:
        return self.run.coref if task == "coref" else self.run.dialog

    def coref_variant(self, name: str) -> CorefSettings:
        return _variant(self.train_coref, self.variants.coref, "variants.coref", name)

    def dialog_variant(self, name: str) -> DialogSettings:
        return _variant(self.train_dialog, self.variants.dialog, "variants.dialog", name)


SomeSection = TypeVar("SomeSection", bound=Section)


def load_settings(path: Path) -> Settings:
    try:
        # YAML 1.2, as DVC reads it: there 1e-5 is a number.
        values = YAML(typ="safe", pure=True).load(path.read_bytes())
    except YAMLError as error:
        raise SettingsError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from error
    settings = _validate(Settings, values, ())
    for name in (*settings.variants.coref, *settings.run.coref):
        settings.coref_variant(name)
    for name in (*settings.variants.dialog, *settings.run.dialog):
        settings.dialog_variant(name)
    return settings


def path_settings(section: Section) -> dict[str, str]:
    """The section's settings that may name a file or folder."""
    return {name: value for name, value in section if name in _MAY_BE_PATHS and value}


def relative_paths(section: Section, root: Path) -> set[str]:
    """The files and folders that the section names from the workspace, as against models on the hub."""
    named = path_settings(section).values()
    return {value for value in named if not Path(value).is_absolute() and (root / value).exists()}


def _variant(base: SomeSection, variants: Mapping[str, dict[str, Any]], place: str, name: str) -> SomeSection:
    if name not in variants:
        raise SettingsError(f"params.yaml: {place} has no {name!r}; add it, or use {', '.join(variants)}")
    return _validate(type(base), base.model_dump() | variants[name], (place, name))


def _validate(section: type[SomeSection], values: Any, place: tuple[str, ...]) -> SomeSection:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        # A misspelt name is both unknown and missing, and "unknown" is the one that helps.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        name = ".".join(map(str, (*place, *problem["loc"]))) or "the file"
        if problem["type"] == "extra_forbidden":
            cause = f"unknown setting {name}; {_suggestion(section, problem['loc'])}"
        elif problem["type"] == "missing":
            cause = f"{name} is missing; add it (docs/settings.md lists every setting)"
        elif problem["type"] == "model_type":
            cause = f"{name} is {problem['input']!r}, but it should be a section of settings"
        elif problem["type"] == "value_error":
            cause = f"{name}: {problem['ctx']['error']}"
        else:
            cause = f"{name} is {problem['input']!r}, but {problem['msg'].replace('Input', 'it', 1)}"
        raise SettingsError(f"params.yaml: {cause}") from error


def _suggestion(section: Any, location: tuple[int | str, ...]) -> str:
    for step in location[:-1]:
        section = section.model_fields[step].annotation
    close = difflib.get_close_matches(str(location[-1]), list(section.model_fields), n=1)
    return f"did you mean {close[0]}?" if close else "remove it"
