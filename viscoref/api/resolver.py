"""Resolving the pronouns of a person's own dialog."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from viscoref.api.logs import LogEntry, log_entries
from viscoref.core.errors import InputError
from viscoref.corpora.records import PronounType
from viscoref.dialogs.dialog import Dialog, dialogs_in, speaker_count, turns_of
from viscoref.dialogs.turns import Turn
from viscoref.english.other_pronouns import OTHER_ONE
from viscoref.models.coref.calibration import Calibration
from viscoref.models.coref.referents import Referent, find_referents
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.tracking.locate import model_folder
from viscoref.resolving.boxes.locator import locate
from viscoref.resolving.conjunctions import joined_antecedent
from viscoref.resolving.name_links import with_names_linked
from viscoref.resolving.passages import Passage, passages
from viscoref.resolving.pictures import DetectedPicture, detect_in, open_picture
from viscoref.resolving.results import DetectedObject, LogResult, Mention, Pronoun, ReferenceType, Resolution
from viscoref.resolving.rewriter import Link, RewriteOptions, referent_of, rewrite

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


class _Read(NamedTuple):
    passage: Passage
    referents: list[Referent]  # of its new words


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
        folder = model_folder("coref", model)
        self._model, self._calibration = load_resolver(folder), Calibration.saved(folder)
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
        return self._log_results(log_entries(path, start, pictures))

    def _log_results(self, entries: Iterable[LogEntry]) -> Iterator[LogResult[Resolution]]:
        batch: list[tuple[LogEntry, _Input | InputError]] = []
        for entry in entries:
            try:
                found = self._input(entry.dialog) if isinstance(entry.dialog, Dialog) else entry.dialog
            except InputError as error:
                found = error
            batch.append((entry, found))
            # A picture, decoded or in a data URI, is large, so a batch holds only one.
            has_picture = isinstance(entry.dialog, Dialog) and entry.dialog.picture is not None
            if has_picture or len(batch) == _LOG_BATCH:
                yield from self._batch_results(batch)
                batch = []
        yield from self._batch_results(batch)

    def _batch_results(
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
        """Each round takes every dialog's next passage, because a passage builds on the one before it."""
        read: list[list[_Read]] = [[] for _ in inputs]
        for number in range(max((len(one.passages) for one in inputs), default=0)):
            parts = {
                row: _continuing(read[row][-1], one.passages[number]) if number else one.passages[0]
                for row, one in enumerate(inputs)
                if number < len(one.passages)
            }
            found = find_referents(self._model, [part.dialog for part in parts.values()])
            for (row, part), referents in zip(parts.items(), found, strict=True):
                read[row].append(self._read(part, referents))
        box_finder = self._model.info.settings.box_finder
        return [_resolution(*one, box_finder, self._rewriting) for one in zip(inputs, read, strict=True)]

    def _read(self, passage: Passage, referents: list[Referent]) -> _Read:
        if self._calibration:
            referents = list(map(self._calibration.applied_to, referents))
        referents = [
            replace(one, antecedents=list(map(passage.as_written, one.antecedents))) for one in referents
        ]
        return _Read(
            passage,
            [one for one in with_names_linked(passage, referents) if one.word >= passage.first_new_word],
        )

    def _detect(self, dialog: Dialog) -> DetectedPicture | None:
        if dialog.picture is None:
            return None
        if self._model.info.settings.visual_weight or self._model.info.picture_width:
            return detect_in(dialog.picture, self._model.info.detect)
        open_picture(dialog.picture)
        warnings.warn("this model was trained on text alone, so the picture is not used", stacklevel=3)
        return None


def _continuing(before: _Read, passage: Passage) -> Passage:
    """A chain goes on past the reading window, because the next passage reads its phrase again."""
    return passage.recalling(
        before.passage, [one.antecedents[0] for one in before.referents if one.antecedents]
    )


def _resolution(
    dialog: _Input, read: Sequence[_Read], box_finder: str | None, rewriting: RewriteOptions
) -> Resolution:
    found = [(passage, referent) for passage, referents in read for referent in referents]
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
            antecedents=[replace(one, objects=objects) for one in _whole_antecedents(dialog.turns, link)],
            object=objects[0] if objects else None,
            confidence=referent.confidence,
            unchanged=reason,
        )
        for (_, referent), link, reason, objects in zip(
            found, links, reasons, _objects(found, dialog.detected, box_finder), strict=True
        )
    ]
    return Resolution(pronouns, texts)


def _whole_antecedents(turns: Sequence[Turn], link: Link) -> list[Mention]:
    """In reading order, with "Nora and Felix" as one."""
    antecedents = set(link.antecedents)
    if referent_of(link.pronoun.text.lower()) == "several":
        joined = {
            joined_antecedent(turns[one.turn].text, one, link.antecedents) or one for one in antecedents
        }
        antecedents = {
            one for one in joined if (one.turn, one.end) <= (link.pronoun.turn, link.pronoun.start)
        } or antecedents
    return sorted(antecedents, key=_reading_order)


def _objects(
    found: Sequence[tuple[Passage, Referent]], detected: DetectedPicture | None, box_finder: str | None
) -> list[list[DetectedObject]]:
    if detected is None:
        return [[] for _ in found]
    pronouns = [(passage.dialog, referent) for passage, referent in found]
    located = locate(box_finder, detected.picture, detected.regions, pronouns)
    return [
        [
            DetectedObject(one.label, list(map(round, one.in_pixels(detected.picture.size))), one.score)
            # Its antecedent is the whole group, and nothing says which member is the other.
            for one in (instances if passage.mention((referent.word,) * 2).text.lower() != OTHER_ONE else [])
        ]
        for (passage, referent), instances in zip(found, located, strict=True)
    ]


def _reading_order(mention: Mention) -> tuple[int, int]:
    return mention.turn, mention.start
