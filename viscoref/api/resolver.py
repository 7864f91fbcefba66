"""Resolving the pronouns of a person's own dialog."""

import copy
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from viscoref.api.logs import LogEntry, log_entries
from viscoref.core.errors import InputError
from viscoref.dialogs.dialog import Dialog, dialogs_in, speaker_count, turns_of
from viscoref.dialogs.turns import sent_pictures
from viscoref.pipelines.tracking.locate import resolver_folder
from viscoref.report.dialogs_page import notebook_frame
from viscoref.resolving.links import DialogInput
from viscoref.resolving.loading import LoadedResolver
from viscoref.resolving.resolve import check_size, resolve
from viscoref.resolving.results import LogResult, Resolution
from viscoref.resolving.rewriter import RewriteOptions

_LOG_BATCH = 256
_MAX_PICTURES = 20  # a dialog's are all in memory at once


class Resolver:
    """Finds what each pronoun of a dialog refers to.

    `model` is "ready", "ready-small", a folder, an MLflow URI or a model hub's id. The default is the model
    that the workspace trained on real data, or else "ready".

    The other arguments limit the rewriting: to pronouns of at least `min_confidence`, which is by default
    the model's own threshold, to the last turn, and to the first mention of each thing in a sentence.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        min_confidence: float | None = None,
        last_turn_only: bool = False,
        once_a_sentence: bool = False,
    ) -> None:
        self._rewriting = RewriteOptions(min_confidence, last_turn_only, once_a_sentence)
        self._model = LoadedResolver.saved(resolver_folder(model))
        if "caption" not in self._model.info.settings.trained_protocols:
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
        """Return a resolution for each dialog, in the order given."""
        given = list(dialogs_in(dialogs))
        inputs = [self._input(dialog) for dialog in given]
        for error in (error for one in inputs for error in one.picture_errors):
            warnings.warn(f"resolved without a picture: {error}", stacklevel=2)
        resolutions = self._resolve(inputs)
        for dialog, resolution in zip(given, resolutions, strict=True):
            object.__setattr__(resolution, "_draw", partial(notebook_frame, dialog))
        return resolutions

    def resolve_log(
        self,
        path: str | Path,
        *,
        start: int = 0,
        pictures: bool = True,
        keys: Mapping[str, str] | None = None,
    ) -> Iterator[LogResult[Resolution]]:
        """Yield a result for each dialog of a log, in order, leaving out the first `start`.

        A dialog that can't be used gives an error in its result, and the others go on.
        With `pictures=False`, the dialogs' pictures are not opened. `keys` is as for `read_dialog`.
        """
        return self._log_results(log_entries(path, start, pictures, keys))

    def _with(self, rewriting: RewriteOptions) -> Self:
        """The same model, under other options."""
        other = copy.copy(self)
        other._rewriting = rewriting
        return other

    def _log_results(self, entries: Iterable[LogEntry]) -> Iterator[LogResult[Resolution]]:
        batch: list[tuple[LogEntry, DialogInput | InputError]] = []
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
        self, batch: list[tuple[LogEntry, DialogInput | InputError]]
    ) -> Iterator[LogResult[Resolution]]:
        inputs = [found for _, found in batch if isinstance(found, DialogInput)]
        if any(one.picture_errors for one in inputs):
            warnings.warn("resolved without a picture: a result's picture_errors says why", stacklevel=2)
        resolutions = iter(self._resolve(inputs))
        for entry, found in batch:
            yield (
                LogResult(entry.id, next(resolutions), None)
                if isinstance(found, DialogInput)
                else entry.failed(found)
            )

    def _input(self, dialog: Dialog) -> DialogInput:
        """It has passed every check, so it can't fail the batch that it joins."""
        found = DialogInput(turns_of(dialog), speaker_count(dialog))
        check_size(found.turns)
        if not (sources := sent_pictures(found.turns)):
            return found
        if not self._model.uses_pictures:
            warnings.warn("this model was trained on text alone, so the picture is not used", stacklevel=3)
            return found
        from viscoref.resolving.pictures import detect_in  # it imports torch

        detected, errors, first = {}, [], max(len(sources) - _MAX_PICTURES, 0)
        if first:
            errors.append(
                f"only the last {_MAX_PICTURES} of {len(sources):,} pictures are looked at; split the dialog"
            )
        for number, source in enumerate(sources[first:], first):
            try:
                detected[number] = detect_in(source, self._model.info.detect)
            except InputError as error:
                errors.append(f"picture {number}: {error}" if len(sources) > 1 else str(error))
        regions = [one.regions for one in detected.values()]
        return replace(
            found,
            objects=sorted({label for one in regions for label in one.labels}) if regions else None,
            picture_vector=regions[-1].picture_vector if regions else None,
            detected=detected,
            picture_errors=errors,
        )

    def _resolve(self, inputs: Sequence[DialogInput]) -> list[Resolution]:
        return resolve(self._model, inputs, self._rewriting)
