"""Ranking answers to the last question of a person's own dialog."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from scipy.special import softmax

from viscoref._errors import InputError
from viscoref._formats import records
from viscoref._formats.records import Round, string_id
from viscoref._formats.strings import FreshStrings
from viscoref._formats.visdial import normalise
from viscoref._locate import model_folder
from viscoref._text.backends import fetch_analyser, load_analyser
from viscoref._use.dialog import Dialog, Turn, last_question, turns_of
from viscoref._use.results import Answer, Ranking
from viscoref._use.seeing import look_at, open_picture
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.ranking import score_options
from viscoref.models.load import load_ranker
from viscoref.pipelines.answer_bank import AnswerBank


class Ranker:
    """`model` is a folder or an MLflow URI. Without one, it is the workspace's champion or main model."""

    def __init__(self, model: str | Path | None = None) -> None:
        self._folder = model_folder("dialog", model)
        self._model = load_ranker(self._folder)
        fetch_analyser(self._model.info.analyse)
        self._analyser = load_analyser(self._model.info.analyse)

    @property
    def synthetic(self) -> bool:
        """Whether the model was trained on the generated demo corpus."""
        return self._model.info.synthetic

    def answer(self, dialog: Dialog) -> Ranking:
        """Rank the dialog's options, or else training answers. What follows the last question is unread."""
        turns = turns_of(dialog)
        last = last_question(turns)
        history = _as_visdial(turns[: last + 1])
        options = list(dialog.options or self._bank.candidates(history.rounds[-1].question))
        normal = [normalise(option) for option in options]
        # Each distinct option is scored once, so that "Yes" and "yes" tie exactly.
        ids = sorted({string_id(text) for text in normal})
        texts = {string_id(text): text for text in (history.caption, *history.turns, *normal)}
        cache = self._model.piece_cache(FreshStrings(texts, self._analyser))
        wanted = {len(history.rounds) - 1: ids}
        [scores] = score_options(self._model, cache, history, self._look(dialog), wanted).values()
        score_of = dict(zip(ids, scores, strict=True))
        probabilities = softmax([score_of[string_id(text)] for text in normal]).tolist()
        answers = sorted(map(Answer, options, probabilities), key=lambda answer: -answer.probability)
        return Ranking(last, turns[last].text, answers)

    def answer_all(self, dialogs: Iterable[Dialog]) -> list[Ranking]:
        """In the order given, a dialog at a time: its options already make a batch."""
        return [self.answer(dialog) for dialog in dialogs]

    @cached_property
    def _bank(self) -> AnswerBank:
        return AnswerBank(self._folder)

    def _look(self, dialog: Dialog) -> Picture | None:
        info = self._model.info
        if dialog.picture is None:
            if info.feature_width and info.settings.without_picture == "refuse":
                warnings.warn("this model always had a picture in training; give it one", stacklevel=3)
            return None
        if info.feature_width is None:
            open_picture(dialog.picture)
            warnings.warn("this model was trained on text alone, so the picture is not used", stacklevel=3)
            return None
        regions = look_at(dialog.picture, info.detect).regions
        if regions.features.shape[1] != info.feature_width:
            raise InputError(
                f"the detector {info.detect.model} is not the one that {self._folder} was trained with; "
                "restore it, or train the model again"
            )
        return Picture(regions.features, regions.boxes, regions.class_probabilities)


def _as_visdial(turns: Sequence[Turn]) -> records.Dialog:
    """The ranker reads strict pairs: a missing answer becomes a blank one, and several are joined."""
    caption, rounds = "", list[Round]()
    for turn in turns:
        if turn.role == "question":
            rounds.append(Round(normalise(turn.text, question=True), ""))
        elif rounds:
            rounds[-1] = replace(rounds[-1], answer=normalise(f"{rounds[-1].answer} {turn.text}"))
        else:
            caption = normalise(f"{caption} {turn.text}")
    return records.Dialog("", caption, [*rounds[:-1], replace(rounds[-1], answer=None)])
