"""Resolving the pronouns of a person's own dialog."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from viscoref._formats.records import PronounType
from viscoref._locate import model_folder
from viscoref._use.dialog import Dialog, Turn, turns_of
from viscoref._use.passages import Passage, passages
from viscoref._use.results import Mention, Pronoun, ReferenceType, Resolution
from viscoref._use.rewriting import rewrite
from viscoref._use.seeing import Sight, look_at, open_picture
from viscoref.models.coref.referents import Referent, find_referents
from viscoref.models.load import load_resolver

_TYPES: dict[PronounType, ReferenceType] = {
    PronounType.LISTED: "listed",
    PronounType.UNLISTED: "unlisted",
    PronounType.NON_REFERENTIAL: "non_referential",
}


class Resolver:
    """`model` is a folder or an MLflow URI. Without one, it is the workspace's champion or main model."""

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
        """In the order given. Dialogs of similar length go through the network together."""
        read = [(turns_of(dialog), self._look(dialog)) for dialog in dialogs]
        parts = [list(passages(turns, sight.regions if sight else None)) for turns, sight in read]
        referents = iter(find_referents(self._model, [one.dialog for own in parts for one in own]))
        return [
            _resolution(turns, sight, [(passage, next(referents)) for passage in own])
            for (turns, sight), own in zip(read, parts, strict=True)
        ]

    def _look(self, dialog: Dialog) -> Sight | None:
        if dialog.picture is None:
            return None
        if self._model.info.settings.visual_weight or self._model.info.picture_width:
            return look_at(dialog.picture, self._model.info.detect)
        open_picture(dialog.picture)
        warnings.warn("this model was trained on text alone, so the picture is not used", stacklevel=3)
        return None


def _resolution(
    turns: Sequence[Turn], sight: Sight | None, parts: Sequence[tuple[Passage, list[Referent]]]
) -> Resolution:
    pronouns, likeliest_first = [], {}
    for passage, referents in parts:
        for found in referents:
            place = passage.mention((found.word, found.word))
            if place.turn not in passage.new_turns:
                continue
            antecedents = list(dict.fromkeys(map(passage.mention, found.antecedents)))
            likeliest_first[place] = antecedents
            pronouns.append(
                Pronoun(
                    **vars(place),
                    type=_TYPES[found.type],
                    antecedents=sorted(antecedents, key=_reading_order),
                    object=sight.best_of(found.object_class) if sight else None,
                    confidence=found.confidence,
                )
            )
    return Resolution(pronouns, rewrite([turn.text for turn in turns], likeliest_first))


def _reading_order(mention: Mention) -> tuple[int, int]:
    return mention.turn, mention.start
