"""Resolving the pronouns of a person's own dialog."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from viscoref._api.dialog import Dialog, dialogs_in, speaker_count, turns_of
from viscoref._api.logs import LogEntry, log_entries
from viscoref._api.passages import Passage, passages
from viscoref._api.pictures import DetectedPicture, detect_in, open_picture
from viscoref._api.results import DetectedObject, LogResult, Mention, Pronoun, ReferenceType, Resolution
from viscoref._api.rewriting.rewriter import Link, RewriteOptions, rewrite
from viscoref._core.errors import InputError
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
_LOG_BATCH = 256


class _Input(NamedTuple):
    """A dialog that has passed every check, so that it can't fail the batch that it joins."""

    turns: list[Turn]
    speaker_count: int
    detected: DetectedPicture | None
    passages: list[Passage]


class Resolver:
    """Finds what each pronoun of a dialog refers to.

    `model` is a folder, an MLflow URI or a model hub's id. The default is the workspace's champion, or else
    its main model.

    The other arguments limit the rewriting: to pronouns of at least `min_confidence`, to the last turn, and
    to the first mention of each thing in a sentence.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        min_confidence: float = 0.0,
        last_turn_only: bool = False,
        once_a_sentence: bool = False,
    ) -> None:
        self._rewriting = RewriteOptions(min_confidence, last_turn_only, once_a_sentence)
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
        return self._resolve([self._input(dialog) for dialog in dialogs_in(dialogs)])

    def resolve_log(
        self, path: str | Path, *, start: int = 0, pictures: bool = True
    ) -> Iterator[LogResult[Resolution]]:
        """Yield a result for each dialog of a log, in order, leaving out the first `start`.

        A dialog that can't be used gives an error in its result, and the others go on.
        With `pictures=False`, the dialogs' pictures are not opened.
        """
        batch: list[tuple[LogEntry, _Input | InputError]] = []
        for entry in log_entries(path, start, pictures):
            try:
                found = self._input(entry.dialog) if isinstance(entry.dialog, Dialog) else entry.dialog
            except InputError as error:
                found = error
            batch.append((entry, found))
            # A picture, decoded or in a data URI, is large, so a batch holds only one.
            has_picture = isinstance(entry.dialog, Dialog) and entry.dialog.picture is not None
            if has_picture or len(batch) == _LOG_BATCH:
                yield from self._log_results(batch)
                batch = []
        yield from self._log_results(batch)

    def _log_results(
        self, batch: list[tuple[LogEntry, _Input | InputError]]
    ) -> Iterator[LogResult[Resolution]]:
        resolutions = iter(self._resolve([found for _, found in batch if isinstance(found, _Input)]))
        for entry, found in batch:
            yield (
                LogResult(entry.id, next(resolutions), None)
                if isinstance(found, _Input)
                else entry.failed(found)
            )

    def _input(self, dialog: Dialog) -> _Input:
        turns, detected = turns_of(dialog), self._detect(dialog)
        parts = list(passages(turns, detected.regions if detected else None))
        return _Input(turns, speaker_count(dialog), detected, parts)

    def _resolve(self, inputs: Sequence[_Input]) -> list[Resolution]:
        referents = iter(
            find_referents(self._model, [part.dialog for one in inputs for part in one.passages])
        )
        box_finder = self._model.info.settings.box_finder
        return [
            _resolution(one, [next(referents) for _ in one.passages], box_finder, self._rewriting)
            for one in inputs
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
    dialog: _Input, referents: Sequence[list[Referent]], box_finder: str | None, rewriting: RewriteOptions
) -> Resolution:
    found = [
        (passage, referent)
        for passage, own in zip(dialog.passages, referents, strict=True)
        for referent in own
        if referent.word >= passage.first_new_word
    ]
    links = [
        Link(
            passage.mention((referent.word, referent.word)),
            list(dict.fromkeys(map(passage.mention, referent.antecedents))),
            referent.confidence,
        )
        for passage, referent in found
    ]
    texts, reasons = rewrite(dialog.turns, links, rewriting, dialog.speaker_count)
    pronouns = [
        Pronoun(
            **vars(replace(link.pronoun, objects=objects)),
            type=_TYPES[referent.type],
            antecedents=[
                replace(one, objects=objects) for one in sorted(link.antecedents, key=_reading_order)
            ],
            object=objects[0] if objects else None,
            confidence=referent.confidence,
            unchanged=reason,
        )
        for (_, referent), link, reason, objects in zip(
            found, links, reasons, _objects(found, dialog.detected, box_finder), strict=True
        )
    ]
    return Resolution(pronouns, texts)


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
