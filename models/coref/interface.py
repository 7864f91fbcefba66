"""What a resolver has to provide. systems.py lists the resolvers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from viscoref.core.model_info import CorefInfo
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog
from viscoref.models.base import EncoderModel
from viscoref.models.coref.inputs import CorefInput
from viscoref.models.coref.pointer.choosing import Pointer
from viscoref.models.coref.predictions import Decoded
from viscoref.models.coref.targets import Labels

# Returns one prediction for each dialog. A system that isn't trained only has to provide this.
Predictor = Callable[[Sequence[CorefDialog], CorefProtocol], list[CorefPrediction]]


class ResolverNetwork(EncoderModel, ABC):
    """A resolver that is trained. `forward` takes the result of `training_batch`, and gives the losses."""

    info: CorefInfo[TrainedResolverSettings]

    @property
    def pointer(self) -> Pointer | None:
        """What reads a dialog as it was written. A model without one reads lower-case words."""
        return None

    @property
    def reads_words(self) -> bool:
        """Whether `decode` was trained."""
        return True

    @abstractmethod
    def training_batch(self, examples: Sequence[tuple[CorefInput, Labels]]) -> Any:
        """The examples as named tuples and lists of tensors, on the CPU."""

    @abstractmethod
    def decode(self, inputs: Sequence[CorefInput], align: bool = False) -> list[Decoded]:
        """Each dialog's mentions and chains. With `align`, also which objects the mentions stand for."""
