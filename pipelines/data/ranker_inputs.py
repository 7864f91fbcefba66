"""What the ranker reads beside a dialog. Training, evaluation and prediction all come through here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from PIL.Image import Image

from viscoref.corpora.predictions import RankedRound
from viscoref.corpora.records import CorefDialog, Dialog
from viscoref.corpora.strings import Strings
from viscoref.models.dialog.interface import Pixels, RankerNetwork
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.ranking import rank, score_options
from viscoref.models.vision.regions import RegionLookup


class PictureLookup(Protocol):
    """The pictures themselves, by name. `FreshRegions` is one."""

    def __contains__(self, picture: str, /) -> bool: ...

    def open(self, picture: str, /) -> Image: ...


class RankerInputs:
    def __init__(
        self, model: RankerNetwork, strings: Strings, regions: RegionLookup | PictureLookup | None
    ) -> None:
        """For a model that reads pixels, `regions` must be a `PictureLookup`, and else a `RegionLookup`."""
        self.model = model
        self.cache = model.subword_cache(strings)
        self._regions: Any = regions if model.uses_pictures else None

    def has_picture(self, dialog: Dialog) -> bool:
        return self._regions is not None and dialog.picture in self._regions

    def picture(self, dialog: Dialog | CorefDialog) -> Picture | None:
        return self.picture_named(dialog.picture)

    def picture_named(self, name: str) -> Picture | None:
        if self._regions is None or name not in self._regions:
            return None
        if self.model.reads_pixels:
            return Pixels.of_image(self._regions.open(name))
        regions = self._regions.get(name)
        return Picture.of(regions) if regions else None

    def scores(self, dialog: Dialog, options: Mapping[int, Sequence[int]]) -> dict[int, list[float]]:
        """`options` has the string ids to score in each of some rounds, counted from 0."""
        return score_options(self.model, self.cache, dialog, self.picture(dialog), options)

    def rank(self, dialogs: Iterable[Dialog]) -> Iterator[list[RankedRound]]:
        for dialog in dialogs:
            yield rank(self.model, self.cache, dialog, self.picture(dialog))
