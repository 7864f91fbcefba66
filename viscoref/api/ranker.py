"""Ranking answers to the last question of a person's own dialog."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL.Image import Image
from scipy.special import softmax

from viscoref.api.logs import LogEntry, log_entries
from viscoref.core.errors import InputError, ResourceError
from viscoref.corpora.from_turns import ranker_dialog
from viscoref.corpora.records import string_id
from viscoref.corpora.strings import FreshStrings
from viscoref.corpora.visdial import normalise
from viscoref.dialogs.dialog import Dialog, dialogs_in, turns_of
from viscoref.dialogs.turns import last_question, shortened
from viscoref.english.backends import fetch_analyser, load_analyser
from viscoref.models.dialog.answer_bank import AnswerBank
from viscoref.models.dialog.baselines.vision_language import VisionLanguageRanker
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.vision.regions import RegionLookup
from viscoref.pipelines.data.ranker_inputs import PictureLookup, RankerInputs
from viscoref.pipelines.tracking.locate import folder_with_answers, ranker_folder
from viscoref.resolving.pictures import detect_in, open_picture
from viscoref.resolving.results import Answer, LogResult, Ranking


class Ranker:
    """Ranks answers to the last question of a dialog.

    `model` is "ready-ranker", a folder, an MLflow URI or a model hub's id. The default is the model that the
    workspace trained on real data, or else "ready-ranker", which is a pretrained vision-language model.
    """

    def __init__(self, model: str | Path | None = None) -> None:
        self._folder = ranker_folder(model)
        self._model = load_ranker(self._folder)
        fetch_analyser(self._model.info.analyse)
        self._analyser = load_analyser(self._model.info.analyse)

    @property
    def synthetic(self) -> bool:
        """Whether the model was trained on the generated demo corpus."""
        return self._model.info.synthetic

    def answer(self, dialog: Dialog) -> Ranking:
        """Rank the dialog's options or, if it has none, answers from the training data.

        A vision-language model writes one answer instead of those. Turns after the last question are ignored.
        """
        turns = turns_of(dialog)
        last = last_question(turns)
        history = ranker_dialog([shortened(turn) for turn in turns[: last + 1]])
        pictures = self._pictures(dialog, history.picture)
        if not dialog.options and isinstance(self._model, VisionLanguageRanker):
            image = pictures.image if isinstance(pictures, _OnePicture) else None
            return Ranking(last, turns[last].text, [Answer(*self._model.write_answer(history, image))])
        options = list(dialog.options or self._bank.candidates(history.rounds[-1].question))
        normal = [normalise(option) for option in options]
        # Each distinct option is scored once, so that "Yes" and "yes" tie exactly.
        ids = sorted({string_id(text) for text in normal})
        texts = {string_id(text): text for text in (history.caption, *history.turns, *normal)}
        inputs = RankerInputs(self._model, FreshStrings(texts, self._analyser), pictures)
        [scores] = inputs.scores(history, {len(history.rounds) - 1: ids}).values()
        score_of = dict(zip(ids, scores, strict=True))
        probabilities = softmax([score_of[string_id(text)] for text in normal]).tolist()
        answers = sorted(map(Answer, options, probabilities), key=lambda answer: -answer.probability)
        return Ranking(last, turns[last].text, answers)

    def answer_all(self, dialogs: Iterable[Dialog]) -> list[Ranking]:
        """Return a ranking for each dialog, in the order given."""
        return [self.answer(dialog) for dialog in dialogs_in(dialogs)]

    def answer_log(
        self,
        path: str | Path,
        *,
        start: int = 0,
        pictures: bool = True,
        keys: Mapping[str, str] | None = None,
    ) -> Iterator[LogResult[Ranking]]:
        """Yield a result for each dialog of a log, as `Resolver.resolve_log` does."""
        return self._log_results(log_entries(path, start, pictures, keys))

    def _log_results(self, entries: Iterable[LogEntry]) -> Iterator[LogResult[Ranking]]:
        for entry in entries:
            try:
                found = self.answer(entry.dialog) if isinstance(entry.dialog, Dialog) else entry.dialog
            except InputError as error:
                found = error
            yield LogResult(entry.id, found, None) if isinstance(found, Ranking) else entry.failed(found)

    @cached_property
    def _bank(self) -> AnswerBank:
        return AnswerBank(folder_with_answers(self._folder))

    def _pictures(self, dialog: Dialog, name: str) -> RegionLookup | PictureLookup | None:
        """The dialog's picture under that name, in the form that the model reads."""
        info = self._model.info
        if self._model.reads_pixels:
            return None if dialog.picture is None else _OnePicture(open_picture(dialog.picture))
        if dialog.picture is None:
            if info.feature_width and info.settings.without_picture == "refuse":
                warnings.warn("this model always had a picture in training; give it one", stacklevel=3)
            return None
        if info.feature_width is None:
            open_picture(dialog.picture)
            warnings.warn("this model was trained on text alone, so the picture is not used", stacklevel=3)
            return None
        regions = detect_in(dialog.picture, info.detect).regions
        if regions.features.shape[1] != info.feature_width:
            raise ResourceError(
                f"the detector {info.detect.model} is not the one that {self._folder} was trained with; "
                "restore it, or train the model again"
            )
        return {name: regions}


@dataclass(frozen=True)
class _OnePicture:
    image: Image

    def __contains__(self, picture: str) -> bool:
        return True

    def open(self, picture: str) -> Image:
        return self.image
