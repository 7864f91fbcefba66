"""Objects for the resolver's training dialogs. Evaluation dialogs never get COCO's classes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from random import Random

from viscoref.core.files import seed_from
from viscoref.corpora.coco_instances import PICTURE_OBJECTS
from viscoref.corpora.records import CorefDialog
from viscoref.pipelines.data.region_store import RegionStore

# COCO's annotators are right more often than a detector, and a model that learnt to rely on that would be
# misled in use. So their classes get about as many errors as the labels in VisPro's training file have.
_MISSED_SHARE = 0.15
_CHANCES_OF_A_FALSE_CLASS = (0.45, 0.18, 0.07)


class TrainingObjects:
    """Gives a dialog its object labels: its own if it has any, or else the detector's, or else COCO's."""

    def __init__(self, ingested: Path, store: RegionStore) -> None:
        self._store = store
        self._annotated = {
            one.picture: one.classes for one in PICTURE_OBJECTS.read_folder(ingested / "objects")
        }
        self._class_counts = Counter(one for classes in self._annotated.values() for one in classes)

    def added_to(self, dialogs: Iterable[CorefDialog]) -> list[CorefDialog]:
        return [
            one if one.objects is not None else replace(one, objects=self.objects_in(one.picture))
            for one in dialogs
        ]

    def objects_in(self, picture: str) -> list[int] | None:
        if picture in self._store or picture not in self._annotated or not self._class_counts:
            return self._store.labels(picture)
        rng = Random(seed_from(picture))
        kept = [one for one in self._annotated[picture] if rng.random() >= _MISSED_SHARE]
        false_count = sum(rng.random() < chance for chance in _CHANCES_OF_A_FALSE_CLASS)
        return sorted(
            {*kept, *rng.choices(list(self._class_counts), list(self._class_counts.values()), k=false_count)}
        )
