"""What the ranker reads beside a dialog. Training, evaluation and prediction all come through here."""

from collections.abc import Iterable, Iterator

from viscoref._formats.predictions import RankedRound
from viscoref._formats.records import CorefDialog, Dialog
from viscoref._formats.strings import Strings
from viscoref.models.dialog.network import DialogTransformer
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.ranking import rank
from viscoref.pipelines.region_store import RegionStore


class RankerInputs:
    def __init__(self, model: DialogTransformer, strings: Strings, store: RegionStore | None) -> None:
        self.model = model
        self.cache = model.piece_cache(strings)
        self._store = store if model.info.feature_width else None

    def has_picture(self, dialog: Dialog) -> bool:
        return self._store is not None and self._store.labels(dialog.picture) is not None

    def picture(self, dialog: Dialog | CorefDialog) -> Picture | None:
        regions = self._store.get(dialog.picture) if self._store else None
        return Picture(regions.features, regions.boxes, regions.class_probabilities) if regions else None

    def rank(self, dialogs: Iterable[Dialog]) -> Iterator[list[RankedRound]]:
        for dialog in dialogs:
            yield rank(self.model, self.cache, dialog, self.picture(dialog))
