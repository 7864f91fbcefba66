"""The resolver as a worker: its answers among a survey's phrases, and how sure it is of them."""

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from viscoref.core.progress import warn
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.models.coref.referents import Referent, find_referents
from viscoref.models.coref.systems import load_resolver
from viscoref.models.coref.targets import overlap
from viscoref.survey.dialogs import Answer, Answers, SurveyDialog, completed


class ModelLabels(NamedTuple):
    answers: Answers
    confidence: float  # the mean over the dialog's pronouns


class Labeller:
    def __init__(self, folder: Path) -> None:
        self._model = load_resolver(folder)
        if "caption" not in self._model.info.settings.trained_protocols:
            warn(f"{folder} never read a caption in training; add caption to train_coref.protocols")

    def label(self, dialog: SurveyDialog, objects: list[int] | None) -> ModelLabels:
        unlabelled = CorefDialog(
            dialog.key, "vispro", dialog.picture, dialog.sentences, dialog.speakers, None, objects, None, None
        )
        referents = [
            one for one in find_referents(self._model, [unlabelled])[0] if one.word in dialog.pronouns
        ]
        answers = {referent.word: _answer(dialog, referent) for referent in referents}
        return ModelLabels(completed(answers), fmean(referent.confidence for referent in referents))


def _answer(dialog: SurveyDialog, referent: Referent) -> Answer:
    """Map each of the model's phrases to the last candidate that it overlaps, which has its head noun."""
    candidates = dialog.candidates(referent.word)
    touched = ([one for one in candidates if overlap(one, phrase)] for phrase in referent.antecedents)
    if antecedents := frozenset(found[-1] for found in touched if found):
        return Answer(PronounType.LISTED, antecedents)
    return Answer(max(referent.type, PronounType.UNLISTED))
