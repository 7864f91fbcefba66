"""A trained resolver's decisions on its validation dialogs, by which its confidence is calibrated."""

from collections.abc import Iterator, Sequence

from viscoref.corpora.parts import parts_of
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.models.coref.calibration import Calibration, Decision
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.pointer.choosing import judged_choices
from viscoref.models.coref.referents import find_referents
from viscoref.pipelines.data.coref_data import CorefData
from viscoref.scores.coref import nested


def calibration_of(model: ResolverNetwork, data: CorefData) -> Calibration:
    if model.pointer is None:
        parts = [part for one in data.val for part in parts_of(one)]
        return Calibration.fitted(list(judged_decisions(model, parts)))
    judged = judged_choices(model.pointer, (text for texts in data.val_texts.values() for text in texts))
    return Calibration.fitted(
        [Decision(one.confidence, bool(one.antecedents), right) for one, right in judged]
    )


def judged_decisions(model: ResolverNetwork, dialogs: Sequence[CorefDialog]) -> Iterator[Decision]:
    """The decision on each labelled pronoun. A link is right if its likeliest antecedent is."""
    for dialog, referents in zip(dialogs, find_referents(model, dialogs), strict=True):
        labels = {pronoun.word: pronoun for pronoun in dialog.pronouns or []}
        for found in (one for one in referents if one.word in labels):
            gold = labels[found.word]
            is_right = found.type == gold.type
            if found.type == PronounType.LISTED:
                is_right = any(nested(found.antecedents[0], one) for one in gold.antecedents)
            yield Decision(found.confidence, bool(found.antecedents), is_right)
