"""Resolving the pronouns of a person's own dialog."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from viscoref._api.dialog import Dialog, dialogs_in, turns_of
from viscoref._api.passages import Passage, passages
from viscoref._api.pictures import DetectedPicture, detect_in, open_picture
from viscoref._api.results import DetectedObject, Mention, Pronoun, ReferenceType, Resolution
from viscoref._api.rewriting import rewrite
from viscoref._core.formats.records import PronounType
from viscoref._core.formats.turns import Turn
from viscoref.models.coref.referents import Referent, find_referents
from viscoref.models.coref.systems import load_resolver
from viscoref.models.grounding.locator import locate
from viscoref.pipelines.tracking.locate import model_folder

_TYPES: dict[PronounType, ReferenceType] = {
    PronounType.LISTED: "listed",
    PronounType.UNLISTED: "unlisted",
    PronounType.NON_REFERENTIAL: "non_referential",
}


class Resolver:
    """Finds what each pronoun of a dialog refers to.

    `model` is a folder or an MLflow URI. The default is the workspace's champion, or else its main model.
    """

    def __init__(self, model: str | Path | None = None) -> None:
        self._model = load_resolver(model_folder("coref", model))
        if "caption" not in self._model.info.settings.protocols:
            warnings.warn(
                "this model never read a caption in training, so it may miss what one names; "
                "add caption to train_coref.protocols",
                stacklevel=2,
            )

    @property
    def synthetic(self) -> bool:
        """Whether the model was trained on the generated demo corpus."""
        return self._model.info.synthetic

    def resolve(self, dialog: Dialog) -> Resolution:
        return self.resolve_all([dialog])[0]

    def resolve_all(self, dialogs: Iterable[Dialog]) -> list[Resolution]:
        """Return a resolution for each dialog, in the order given. Dialogs of similar length are batched."""
        read = [(turns_of(dialog), self._detect(dialog)) for dialog in dialogs_in(dialogs)]
        parts = [list(passages(turns, detected.regions if detected else None)) for turns, detected in read]
        referents = iter(find_referents(self._model, [one.dialog for own in parts for one in own]))
        box_finder = self._model.info.settings.box_finder
        return [
            _resolution(turns, detected, [(passage, next(referents)) for passage in own], box_finder)
            for (turns, detected), own in zip(read, parts, strict=True)
        ]

    def _detect(self, dialog: Dialog) -> DetectedPicture | None:
        if dialog.picture is None:
            return None
        if self._model.info.settings.visual_weight or self._model.info.picture_width:
            return detect_in(dialog.picture, self._model.info.detect)
        open_picture(dialog.picture)
        warnings.warn("this model was trained on text alone, so the picture is not used", stacklevel=3)
        return None


def _resolution(
    turns: Sequence[Turn],
    detected: DetectedPicture | None,
    parts: Sequence[tuple[Passage, list[Referent]]],
    box_finder: str | None,
) -> Resolution:
    found = [
        (passage, referent)
        for passage, referents in parts
        for referent in referents
        if passage.mention((referent.word, referent.word)).turn in passage.new_turns
    ]
    pronouns, likeliest_first = [], {}
    for (passage, referent), objects in zip(found, _objects(found, detected, box_finder), strict=True):
        place = replace(passage.mention((referent.word, referent.word)), objects=objects)
        antecedents = list(dict.fromkeys(map(passage.mention, referent.antecedents)))
        likeliest_first[place] = antecedents
        pronouns.append(
            Pronoun(
                **vars(place),
                type=_TYPES[referent.type],
                antecedents=[
                    replace(one, objects=objects) for one in sorted(antecedents, key=_reading_order)
                ],
                object=objects[0] if objects else None,
                confidence=referent.confidence,
            )
        )
    return Resolution(pronouns, rewrite([turn.text for turn in turns], likeliest_first))


def _objects(
    found: Sequence[tuple[Passage, Referent]], detected: DetectedPicture | None, box_finder: str | None
) -> list[list[DetectedObject]]:
    if detected is None:
        return [[] for _ in found]
    pronouns = [(passage.dialog, referent) for passage, referent in found]
    return [
        [
            DetectedObject(one.label, list(map(round, one.in_pixels(detected.picture.size))), one.score)
            for one in instances
        ]
        for instances in locate(box_finder, detected.picture, detected.regions, pronouns)
    ]


def _reading_order(mention: Mention) -> tuple[int, int]:
    return mention.turn, mention.start
