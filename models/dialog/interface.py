"""What a ranker has to provide. systems.py lists the rankers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from viscoref.core.model_info import DialogInfo
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import Strings
from viscoref.corpora.visdial import Relevance
from viscoref.models.base import EncoderModel
from viscoref.models.dialog.matcher import WordMatcher
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import SubwordCache, Subwords


@dataclass(frozen=True, kw_only=True)
class Pixels(Picture):
    """The picture itself, with no regions, for a ranker that has its own way of seeing."""

    image: Image

    @classmethod
    def of_image(cls, image: Image) -> Self:
        nothing = np.empty((0, 0), np.float16)
        return cls(nothing, np.empty((0, 4), np.float32), nothing, image=image)


@dataclass(frozen=True)
class Example:
    dialog: Dialog
    picture: Picture | None
    seed: int  # decides all its random choices, whichever batch it is in
    dense: Relevance | None = None  # if given, it takes the place of the true answers


class RankerNetwork(EncoderModel, ABC):
    """`forward` takes the result of `training_batch`, and gives the losses."""

    info: DialogInfo
    # Fitted after the network, and loaded beside it. `ranking.score_options` mixes its scores in.
    matcher: WordMatcher | None = None
    # Whether its pictures are `Pixels`, and not the detector's regions.
    reads_pixels: ClassVar[bool] = False

    @property
    def uses_pictures(self) -> bool:
        return self.reads_pixels or bool(self.info.feature_width)

    def subword_cache(self, strings: Strings) -> SubwordCache:
        return SubwordCache(self.tokenizer, strings)

    def start_training(
        self, pictures: Sequence[Picture], answer_counts: Callable[[], Mapping[int, int]]
    ) -> None:
        """Called before the first step, with some training pictures and each training answer's count."""

    @abstractmethod
    def training_batch(self, examples: Sequence[Example], cache: SubwordCache) -> Any:
        """The examples as named tuples and lists of tensors, on the CPU."""

    @abstractmethod
    def score_options(
        self,
        cache: SubwordCache,
        dialog: Dialog,
        picture: Picture | None,
        options: Mapping[int, Sequence[int]],
    ) -> list[float]:
        """A score for each option, in the order of the rounds and then in the order given.

        `options` has string ids by round, counted from 0. A score may depend on neither the round's answer,
        later rounds nor the other options.
        """


@dataclass(frozen=True)
class AttentionMap:
    """The mean over all layers and heads. A row of `to_subwords` and its row of `to_regions` add up to 1."""

    to_subwords: NDArray[np.float32]  # [subwords, subwords]
    to_regions: NDArray[np.float32]  # [subwords, regions]; region 0 is the whole picture
    subwords: NDArray[np.int64]
    tags: NDArray[np.int64]
    sentences: NDArray[np.int64]


@runtime_checkable
class ShowsAttention(Protocol):
    """An optional interface. For a ranker that has it, evaluation adds Li and Moens's section 5 analyses."""

    def attention_map(self, utterances: Sequence[Subwords], picture: Picture | None) -> AttentionMap:
        """`utterances` are the caption with its [CLS], and then one round or more, each with its answer."""
