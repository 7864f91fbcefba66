"""What a researcher's own resolver and ranker share. docs/own-models.md is their contract."""

from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from torch import OutOfMemoryError, Tensor, nn
from transformers import AutoModel

from viscoref.core.errors import InputError, ViscorefError
from viscoref.core.own_code import check_allowed, errors_of, import_class
from viscoref.models.base import EncoderModel


@dataclass(frozen=True)
class ModelSetup:
    """What a researcher's own model is built from, both for training and for loading its weights."""

    encoder: Any  # the transformers model that the settings `encoder` and `layers` name
    tokenizer: Any
    settings: dict[str, Any]  # `own_settings` in params.yaml
    # Of a ranker's region features. None for a resolver, or if no training dialog has a picture.
    feature_width: int | None = None


class OwnModel(nn.Module):
    def __init__(self, setup: ModelSetup) -> None:
        super().__init__()
        self.encoder, self.tokenizer = setup.encoder, setup.tokenizer


Own = TypeVar("Own", bound=OwnModel)


class OwnNetwork(EncoderModel):
    """Puts a researcher's model behind our private interfaces, so that those are free to change."""

    auto_class = AutoModel
    info: Any

    @classmethod
    def saved(cls, folder: Path, info: Any, *more: Any) -> Self:
        check_allowed(info.settings.system, folder)
        return super().saved(folder, info, *more)

    def load_weights(self, folder: Path) -> None:
        try:
            super().load_weights(folder)
        except InputError as error:
            if not isinstance(error.__cause__, RuntimeError):
                raise
            raise InputError(
                f"the weights in {folder} don't fit the layers that {self.system} has now; "
                "restore that code, or train the model again"
            ) from error

    @property
    def system(self) -> str:
        return str(self.info.settings.system)

    def build(self, base: type[Own], feature_width: int | None = None) -> Own:
        own_class, settings = import_class(self.system, base), deepcopy(self.info.settings.own_settings or {})
        with self.own_errors():
            return own_class(ModelSetup(self.encoder, self.tokenizer, settings, feature_width))

    def own_errors(self) -> AbstractContextManager[None]:
        """A full GPU is no fault in the code, and is left to whoever chose the batch's size."""
        return errors_of(self.system, OutOfMemoryError)

    def summed_loss(self, mean: Any, dialogs: int) -> dict[str, Tensor]:
        if not (isinstance(mean, Tensor) and mean.ndim == 0 and mean.requires_grad):
            raise self.broken_contract("loss must return a tensor of one number, which has a gradient")
        return {"own": mean.float() * dialogs}

    def broken_contract(self, rule: str) -> ViscorefError:
        return ViscorefError(f"{self.system}: {rule}; see docs/own-models.md")
