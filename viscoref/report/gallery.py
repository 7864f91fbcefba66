"""The examples' pictures, each scaled down and stored once, with the detector's boxes."""

from typing import Any

from viscoref.core.paths import Workspace
from viscoref.core.pictures import decode_picture
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.report.rendering import embedded

_SIDE = 400
_MAX_BOXES = 12


class Gallery:
    def __init__(self, workspace: Workspace) -> None:
        self._acquired, self._store = workspace.output("acquire"), RegionStore(workspace.output("detect"))
        self._files = {file.picture: file for file in picture_files(workspace)}
        self._numbers: dict[str, int] = {}
        self.pictures: list[dict[str, Any]] = []

    def has(self, picture: str) -> bool:
        return self._store.labels(picture) is not None

    def add(self, picture: str) -> int | None:
        """Its place in `pictures`, or None if it is absent or the detect stage rejected it."""
        if self.has(picture) and picture not in self._numbers:
            self._numbers[picture] = len(self.pictures)
            self.pictures.append({"address": self._embedded(picture), "boxes": self._boxes(picture)})
        return self._numbers.get(picture)

    def _embedded(self, picture: str) -> str:
        file = self._files[picture]
        return embedded(decode_picture(file.read(self._acquired), file.place), _SIDE)

    def _boxes(self, picture: str) -> list[dict[str, Any]]:
        """Those sure enough to give a label. Edges are percentages."""
        regions = self._store.get(picture)
        assert regions is not None
        return [
            {"name": CLASS_NAMES[class_id], "edges": [round(100 * edge, 1) for edge in box]}
            for class_id, score, box in zip(
                regions.classes.tolist(), regions.scores.tolist(), regions.boxes.tolist(), strict=True
            )
            if class_id in regions.labels and score >= self._store.detector.label_threshold
        ][:_MAX_BOXES]
