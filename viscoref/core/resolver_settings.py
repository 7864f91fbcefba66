"""Each resolver's settings, which params.yaml has under `train_coref`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from viscoref.core.settings import (
    CorefProtocol,
    Count,
    CountOrZero,
    Name,
    Protocols,
    Share,
    ShareBelowOne,
    Systems,
    SystemSettings,
    TrainSettings,
    Weight,
)

# Training doesn't read these, so changing them keeps the model.
READ_AT_USE = {"further_antecedent_threshold", "box_finder"}
READY_NAMES = ("ready", "ready-small")
CorpusName = Literal[
    "own",
    "vispro",
    "vd-ref",
    "chats",
    "gum",
    "litbank",
    "gap",
    "winobias",
    "canard",
    "gecor",
]


class CorefSettings(SystemSettings):
    """These choose the training dialogs. Even a system that is only scored draws its pools from those."""

    vd_ref_share: ShareBelowOne
    chat_share: ShareBelowOne = 0.5
    keep_out_visdial: bool = False
    box_dialogs: CountOrZero = 0


class TrainedResolverSettings(CorefSettings, TrainSettings):
    protocols: Protocols
    start_from: Name | None = None
    visual_weight: Share
    link_threshold: Annotated[float, Field(gt=0, lt=1)]
    object_dropout: ShareBelowOne = 0.0
    self_training_share: ShareBelowOne = 0.0
    teacher_steps: Count = 1000
    teacher_encoder: Name | None = None
    further_antecedent_threshold: Share = 0.0
    box_finder: Name | None = None
    object_choice_dialogs: CountOrZero = 0

    @property
    def identity(self) -> dict[str, Any]:
        return self.model_dump(exclude=READ_AT_USE)

    @property
    def trained_protocols(self) -> set[CorefProtocol]:
        return set(self.protocols)

    @property
    def guesses_captions(self) -> bool:
        return False

    @property
    def teacher(self) -> Self:
        """The settings of the model that labels the dialogs for self-training."""
        changes: dict[str, Any] = {"steps": self.teacher_steps, "self_training_share": 0.0}
        if self.teacher_encoder:
            changes |= {"encoder": self.teacher_encoder, "layers": None}
        return self.model_copy(update=changes)

    @field_validator("start_from")
    @classmethod
    def _only_ours_starts_from_ready(cls, name: str | None) -> str | None:
        """The profiles name a ready model for all variants, but no other system could use it."""
        return None if name in READY_NAMES and not issubclass(cls, FineTunedSettings) else name

    @model_validator(mode="after")
    def _teacher_has_the_caption(self) -> Self:
        if self.self_training_share and "caption" not in self.protocols:
            raise ValueError("self-training's teacher reads the caption; add caption to protocols")
        return self


class SpanModelSettings(TrainedResolverSettings):
    """Both built-in networks score spans, and then the links between them."""

    max_phrase_words: Annotated[int, Field(ge=1, le=30)]
    decoding: Literal["clusters", "links"] = "clusters"


class FineTunedSettings(SpanModelSettings):
    system: str = "fine_tuned"
    type_loss_weight: Weight = 1.0
    alignment_loss_weight: Weight = 0.0
    pool_loss_weight: Weight = 0.0
    caption_guess_dialogs: CountOrZero = 0
    caption_guess_objects: bool = False
    pointer_share: Share = 0.0
    corpora: dict[CorpusName, Weight] = Field(default={"vispro": 1.0, "vd-ref": 0.5, "own": 1.0})
    adapter_rank: Count | None = None

    @property
    def trained_protocols(self) -> set[CorefProtocol]:
        """A pointer can always read the caption."""
        by_heads = self.protocols if self.pointer_share < 1 else []
        return {*by_heads, "caption"} if self.pointer_share else {*by_heads}

    @property
    def shares(self) -> dict[str, float]:
        return dict(self.corpora.items())

    @property
    def guesses_captions(self) -> bool:
        return bool(self.caption_guess_dialogs) and "pool" in self.protocols and self.pointer_share < 1

    @property
    def guesses_from_objects(self) -> bool:
        return self.caption_guess_objects and self.visual_weight > 0

    @model_validator(mode="after")
    def _self_training_has_heads(self) -> Self:
        if self.self_training_share and self.pointer_share == 1:
            raise ValueError("self-training is for VisCoref's heads; set pointer_share below 1")
        return self


class EndToEndSettings(SpanModelSettings):
    mention_loss_weight: Weight = 0.0
    scale_coarse_score: bool = False
    picture_vector: bool = False
    glove: Name | None = None


class OwnResolverSettings(TrainedResolverSettings):
    own_settings: dict[str, JsonValue] | None = None


RESOLVERS = Systems[CorefSettings](
    {
        "fine_tuned": FineTunedSettings,
        "end_to_end": EndToEndSettings,
        "nearest_agreeing": CorefSettings,
        "corenlp_deterministic": CorefSettings,
        "corenlp_statistical": CorefSettings,
        "corenlp_neural": CorefSettings,
    },
    own=OwnResolverSettings,
    never_ignored=("mention_loss_weight", "scale_coarse_score", "picture_vector", "glove"),
)
