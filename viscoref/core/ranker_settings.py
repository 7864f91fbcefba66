"""Each ranker's settings, which params.yaml has under `train_dialog`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from viscoref.core.settings import (
    Count,
    CountOrZero,
    Name,
    Share,
    ShareBelowOne,
    Systems,
    SystemSettings,
    TrainSettings,
    Weight,
)


class DialogSettings(SystemSettings):
    encoder: Name

    @property
    def has_matcher(self) -> bool:
        return False


class TrainedRankerSettings(DialogSettings, TrainSettings):
    options_per_round: Annotated[int, Field(ge=2, le=100)]
    hard_negatives: Literal["similar", "frequent"] = "similar"
    hard_negative_share: ShareBelowOne
    dense_steps: CountOrZero = 0
    picture_dropout: ShareBelowOne = 0.0

    @model_validator(mode="after")
    def _dense_steps_fit(self) -> Self:
        if self.dense_steps > self.steps:
            raise ValueError("dense_steps are the last of steps, and must not exceed them")
        return self


class TransformerSettings(TrainedRankerSettings):
    system: str = "transformer"
    attention: Literal["shared", "cross"] = "shared"
    samples_per_dialog: Count = 8
    option_separator: bool = True
    max_positions: Annotated[int, Field(ge=32)]
    mask_share: ShareBelowOne
    word_loss_weight: Weight
    region_loss_weight: Weight
    tag_loss_weight: Weight
    tag_embedding: bool
    sentence_embedding: bool
    resolver: Name | None = None
    matcher_epochs: CountOrZero = 0
    matcher_picture_epochs: Count = 2
    matcher_share: Share = 0.5
    shortlist: Count | None = None

    @property
    def has_matcher(self) -> bool:
        return self.matcher_epochs > 0


class RecurrentSettings(TrainedRankerSettings):
    recurrent_width: Count = 128
    recurrent_layers: Count = 1


class VisionLanguageSettings(DialogSettings):
    freeze_word_embeddings: ClassVar[bool] = True


class OwnRankerSettings(TrainedRankerSettings):
    own_settings: dict[str, JsonValue] | None = None


RANKERS = Systems[DialogSettings](
    {
        "transformer": TransformerSettings,
        "late_fusion": RecurrentSettings,
        "hierarchical": RecurrentSettings,
        "memory_network": RecurrentSettings,
        "vision_language": VisionLanguageSettings,
    },
    own=OwnRankerSettings,
    never_ignored=("matcher_epochs", "resolver"),
)
