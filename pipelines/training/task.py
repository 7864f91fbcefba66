"""What the training loop needs to know of a model and its data."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from viscoref._settings import TrainSettings
from viscoref.models.base import EncoderModel

Item = TypeVar("Item")


@dataclass(frozen=True)
class Rank:
    """One worker's place among all."""

    index: int = 0
    count: int = 1

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]


class TrainingTask(ABC):
    """It is sent to each worker, so it opens large files only when it first needs them."""

    settings: TrainSettings
    criterion: str  # the score that chooses the checkpoint; higher is better

    @abstractmethod
    def build_model(self) -> EncoderModel: ...

    @abstractmethod
    def batch(self, model: Any, step: int, positions: Sequence[int]) -> Any:
        """The examples at these positions of an endless stream that depends on the seed alone."""

    @abstractmethod
    def validate(self, model: Any, rank: Rank) -> Counter[Any]:
        """Counts for this worker's share of the validation dialogs."""

    @abstractmethod
    def scores(self, counts: Counter[Any]) -> dict[str, float]:
        """From all workers' counts, added up."""
