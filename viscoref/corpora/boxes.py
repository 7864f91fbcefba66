"""VD-Ref's boxes, and a file of predicted ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from viscoref.core.files import whole_file
from viscoref.core.rejects import Rejection, all_or_error
from viscoref.core.streams import read_records
from viscoref.corpora.records import picture_key
from viscoref.corpora.tables import Table
from viscoref.corpora.vispro import vd_ref_key

Box = tuple[float, float, float, float]  # left, top, right and bottom, in pixels


class BoxedMention(BaseModel):
    """`start` and `end` are inclusive token offsets within the sentence, as in VD-Ref."""

    sentence_id: int
    start: int
    end: int
    boxes: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]

    @model_validator(mode="after")
    def _has_corners(self) -> Self:
        if any(right < left or bottom < top for left, top, right, bottom in self.boxes):
            raise ValueError("a box should be left, top, right and bottom, and not have a width and height")
        return self


class GoldMention(BoxedMention):
    pronoun: bool


@dataclass(frozen=True)
class GoldBoxes:
    key: str  # as the dialog's `CorefDialog` has it
    picture: str
    mentions: list[GoldMention]  # only those whose cluster has a box


class BoxPrediction(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    image: str
    size: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]]  # the picture's width and height
    mentions: list[BoxedMention]

    @property
    def key(self) -> str:
        return vd_ref_key(self.image, self.id)


class _RawMention(BaseModel):
    sentence_id: int
    cluster_id: int
    start: int
    end: int
    pronoun: bool


class _RawBox(BaseModel):
    cluster_id: int
    x: FiniteFloat
    y: FiniteFloat
    w: Annotated[FiniteFloat, Field(ge=0)]
    h: Annotated[FiniteFloat, Field(ge=0)]


class _RawGold(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    image: str
    text_ref: list[_RawMention]
    image_ref: list[_RawBox] = []


_MENTION = dict.fromkeys(("sentence_id", "start", "end"), pa.int32())
_MENTION |= {"boxes": pa.list_(pa.list_(pa.float64())), "pronoun": pa.bool_()}
GOLD_BOXES = Table[GoldBoxes](
    "gold_boxes",
    1,
    {"key": pa.string(), "picture": pa.string(), "mentions": pa.list_(pa.struct(_MENTION))},
    lambda gold: vars(gold) | {"mentions": [one.model_dump() for one in gold.mentions]},
    lambda row: GoldBoxes(row["key"], row["picture"], [GoldMention(**one) for one in row["mentions"]]),
)


def read_gold_boxes(path: Path) -> Iterator[GoldBoxes | Rejection]:
    return read_records(path, _gold_boxes, lambda gold: gold.key)


def read_box_predictions(path: Path) -> list[BoxPrediction]:
    return list(all_or_error(read_records(path, BoxPrediction.model_validate, lambda one: one.key), path))


def write_box_predictions(path: Path, predictions: Iterable[BoxPrediction]) -> None:
    with whole_file(path) as draft:
        draft.write_text("".join(f"{one.model_dump_json()}\n" for one in predictions), encoding="utf-8")


def _gold_boxes(value: Any) -> GoldBoxes:
    raw, boxes = _RawGold.model_validate(value), defaultdict(list)
    for box in raw.image_ref:
        boxes[box.cluster_id].append((box.x, box.y, box.x + box.w, box.y + box.h))
    mentions = [
        GoldMention(**one.model_dump(exclude={"cluster_id"}), boxes=boxes[one.cluster_id])
        for one in raw.text_ref
        if one.cluster_id in boxes
    ]
    return GoldBoxes(vd_ref_key(raw.image, raw.id), picture_key(raw.image), mentions)
