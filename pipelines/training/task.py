"""What the training loop needs to know of a model and its data."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Self, TypeVar

from viscoref.core.files import seed_from
from viscoref.core.model_info import CorefInfo, DialogInfo
from viscoref.core.own_code import own_code_paths, search_also
from viscoref.core.settings import TrainSettings
from viscoref.models.base import EncoderModel
from viscoref.pipelines.runtime.addresses import Address, with_local_paths

# The addresses of a researcher's own modules have names that start with this.
_CODE = "code/"

Item = TypeVar("Item")
Model = TypeVar("Model", bound=EncoderModel)


@dataclass(frozen=True)
class Rank:
    """One worker's place among all."""

    index: int = 0
    count: int = 1

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]


class TrainingTask(ABC):
    """A model and its data. It is pickled for each worker, so it opens large files only on first use."""

    settings: TrainSettings
    criterion: str  # the score that chooses the checkpoint; higher is better
    # Every file and folder that a worker reads, including those that the settings name.
    addresses: Mapping[str, Address] = {}

    def shared_by(self, share: Callable[[Path], Address]) -> Self:
        """A copy whose addresses also work on other machines."""
        shared = copy(self)
        shared.addresses = {name: share(address.path) for name, address in self.addresses.items()} | {
            f"{_CODE}{path.name}": share(path) for path in own_code_paths(self.settings.system, Path.cwd())
        }
        return shared

    def _happens(self, chance: float, *occasion: int | str) -> bool:
        """A draw that depends only on the seed and the occasion, so that a resumed run repeats it."""
        return Random(seed_from(self.settings.seed, *occasion)).random() < chance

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
        """Compute the validation scores from the sum of all workers' counts."""


def untrained_model(
    system: type[Model], info: CorefInfo | DialogInfo, addresses: Mapping[str, Address]
) -> Model:
    """Build the model from this machine's copies of its files. Its info keeps the paths from params.yaml."""
    find_own_code(addresses)
    model = system.untrained(info.model_copy(update={"settings": with_local_paths(info.settings, addresses)}))
    model.info = info
    return model


def find_own_code(addresses: Mapping[str, Address]) -> None:
    for name, address in addresses.items():
        if name.startswith(_CODE):
            search_also(address.local.parent)
