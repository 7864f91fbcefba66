"""Which of a picture's objects a pronoun stands for, where no text names it.

This is the first paper's alignment of a mention with the detected classes or with "null". It reads the
words round the pronoun and each class's scores, sizes and places, and neither pixels nor the text model.
"""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from viscoref.core.errors import InputError
from viscoref.core.model_info import OBJECT_CHOICE_FILE
from viscoref.corpora.coco import CLASS_SLOTS, CLASSES_BY_NOUN
from viscoref.english.pronouns import REFERENTS
from viscoref.models.base import feed_forward, padded
from viscoref.models.coref.calibration import Calibration
from viscoref.models.vision.regions import Regions

UNDETECTED = 0  # in a class's place: the pronoun stands for something that the detector didn't find
_MIN_SCORE = 0.3
_LEAST_DOUBT = 0.01  # that is granted to the text model, which can't see what is in view
_TEXT_WEIGHT = 0.5  # below 1, because both read the same words
_FORMAT = "1"
_KINDS = ("person", "thing", "several")
_FEATURES = 11
_WIDTH = 16


class Candidate(NamedTuple):
    object_class: int
    features: Sequence[float] = (0.0,) * _FEATURES  # these stand for a class whose boxes are unknown


class Question(NamedTuple):
    pronoun: str  # one of the papers' ten
    before: Sequence[str]  # the nearest words of its sentence, in lower case
    after: Sequence[str]

    @property
    def cues(self) -> list[str]:
        before, after = self.before, self.after
        around = (" ".join([*before[-1:], "_"]), " ".join(["_", *after[:1]]), " ".join(["_", *after[:2]]))
        return sorted({self.pronoun, *around, *before, *after})


class Batch(NamedTuple):
    cues: Tensor  # [questions, cues], padded with 0
    classes: Tensor  # [questions, candidates], padded with -1; the first is UNDETECTED
    features: Tensor  # [questions, candidates, features]
    kinds: Tensor  # [questions]


def candidates_in(regions: Regions) -> list[Candidate]:
    found = regions.scores >= _MIN_SCORE
    classes, scores, boxes = regions.classes[found], regions.scores[found], regions.boxes[found]
    sides = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)) + 0.01
    prominence, candidates = sides * scores, []
    for object_class in np.unique(classes).tolist():
        own = classes == object_class
        best = int((prominence * own).argmax())
        across, down = (boxes[best, :2] + boxes[best, 2:] - 1).tolist()
        share = prominence[own] / prominence.max()
        features = (
            *(1, scores[best], -math.log(1.001 - scores[best]) / 4, sides[best], math.log(sides[best]) / 2),
            *(share.max(), math.log1p(share.sum()), math.log1p(scores[own].sum() - scores[best])),
            *(abs(across), abs(down), down),
        )
        candidates.append(Candidate(object_class, list(map(float, features))))
    return candidates


class ObjectChooser(nn.Module):
    def __init__(self, cues: list[str], calibration: Calibration | None = None) -> None:
        super().__init__()
        self.numbers = {cue: number for number, cue in enumerate(cues, 1)}
        self.calibration = calibration or Calibration()
        # The last column says how far a cue speaks for a thing, as against the weather or the photograph.
        self.cues = nn.Embedding(1 + len(cues), _WIDTH + 1, padding_idx=0)
        self.classes = nn.Embedding(CLASS_SLOTS, _WIDTH)
        self.kinds = nn.Embedding(len(_KINDS), _WIDTH)
        self.salience = feed_forward([_FEATURES + 1 + 2 * _WIDTH, 64, 1])
        for table in (self.cues, self.classes, self.kinds):
            table.weight.data *= 0.03 if table is self.cues else 0.3

    def batch(self, asked: Sequence[tuple[Question, Sequence[Candidate]]]) -> Batch:
        rows = [[Candidate(UNDETECTED), *candidates] for _, candidates in asked]
        features = np.zeros((len(rows), max(map(len, rows)), _FEATURES + 1), np.float32)
        for own, row, (question, _) in zip(features, rows, asked, strict=True):
            named = {
                one for word in (*question.before, *question.after) for one in CLASSES_BY_NOUN.get(word, ())
            }
            own[: len(row)] = [(*one.features, one.object_class in named) for one in row]
        return Batch(
            padded([[self.numbers.get(cue, 0) for cue in question.cues] for question, _ in asked], 0),
            padded([[one.object_class for one in row] for row in rows], -1),
            torch.from_numpy(features),
            torch.tensor([_KINDS.index(REFERENTS[question.pronoun]) for question, _ in asked]),
        )

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What the words add to the log odds of a thing, and if it is one, each candidate's log chance."""
        evidence = self.cues(batch.cues)[..., -1].sum(1)
        classes, kinds = self.classes(batch.classes.clamp(min=0)), self.kinds(batch.kinds)
        fit = self.from_words(batch.cues).gather(1, batch.classes.clamp(min=0))
        salience = self.salience(torch.cat([batch.features, classes, kinds[:, None].expand_as(classes)], -1))
        scores = (fit + salience[..., 0]).masked_fill(batch.classes < 0, -1e4)
        return evidence, scores.log_softmax(-1)

    def from_words(self, cues: Tensor) -> Tensor:
        """[questions, classes]: how much likelier the words make each class, in view or not."""
        scores: Tensor = self.cues(cues).sum(1)[:, :_WIDTH] @ self.classes.weight.T
        return scores

    @torch.inference_mode()
    def choose(
        self, question: Question, pictures: Iterable[Regions], refers: float
    ) -> tuple[int, float] | None:
        """The likeliest class and the confidence in it, unless the pronoun seems to stand for no object.

        `refers` is the text model's probability that it refers to something.
        """
        batch = self.batch([(question, [one for regions in pictures for one in candidates_in(regions)])])
        evidence, chances = self(batch)
        is_thing = evidence + _TEXT_WEIGHT * torch.tensor(refers).logit(_LEAST_DOUBT)
        by_class = torch.zeros(CLASS_SLOTS).index_add(0, batch.classes[0], chances[0].exp())
        if is_thing < 0 or (best := int(by_class.argmax())) == UNDETECTED:
            return None
        return best, float(is_thing.sigmoid()) * self.calibration.confidence(float(by_class[best]), True)

    def save(self, folder: Path) -> None:
        # One entry, because safetensors writes several in no fixed order.
        about = json.dumps(
            [_FORMAT, list(self.numbers), self.calibration.model_dump()], separators=(",", ":")
        )
        weights = {name: one.half() for name, one in self.state_dict().items()}
        (folder / OBJECT_CHOICE_FILE).write_bytes(save(weights, {"about": about}))

    @classmethod
    def saved(cls, folder: Path) -> Self | None:
        if not (path := folder / OBJECT_CHOICE_FILE).exists():
            return None
        try:
            with safe_open(path, "pt") as file:
                version, cues, calibration = json.loads(file.metadata()["about"])
                if version != _FORMAT:
                    raise ValueError(version)
                chooser = cls(cues, Calibration.model_validate(calibration))
                chooser.load_state_dict({name: file.get_tensor(name) for name in chooser.state_dict()})
        except (SafetensorError, RuntimeError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged or from a later viscoref; restore it") from error
        return chooser.eval()
