"""Making a resolver's confidence mean what it says: of its decisions at 0.9, nine in ten should be right."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from viscoref.core.errors import InputError
from viscoref.core.files import write_json
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.referents import Referent, find_referents
from viscoref.scores.coref import nested

_FILE = "calibration.json"
# The log-odds of 0 and 1 are infinite.
_MARGIN = 1e-4
# A slope above 0 keeps the decisions in their order.
_MIN_SLOPE = 0.05

Line = tuple[FiniteFloat, FiniteFloat]  # a slope and an intercept, over log-odds
_UNCHANGED: Line = (1.0, 0.0)


class Decision(NamedTuple):
    referent: Referent
    is_right: bool


class Calibration(BaseModel):
    """Platt's scaling, for the pronouns that got an antecedent and for those that didn't."""

    format: Literal[1] = 1
    linked: Line
    unlinked: Line

    @classmethod
    def fitted(cls, decisions: Sequence[Decision]) -> Self:
        return cls(
            linked=_fit([one for one in decisions if one.referent.antecedents]),
            unlinked=_fit([one for one in decisions if not one.referent.antecedents]),
        )

    @classmethod
    def saved(cls, folder: Path) -> Self | None:
        """None for a model that has none, as those of the first release."""
        if not (folder / _FILE).exists():
            return None
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except ValidationError as error:
            raise InputError(f"{folder / _FILE} is damaged or from a later viscoref; restore it") from error

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.model_dump())

    def applied_to(self, referent: Referent) -> Referent:
        slope, intercept = self.linked if referent.antecedents else self.unlinked
        return replace(referent, confidence=float(expit(slope * _log_odds(referent) + intercept)))


def judged_decisions(model: ResolverNetwork, dialogs: Sequence[CorefDialog]) -> Iterator[Decision]:
    """The decision on each labelled pronoun. A link is right if its likeliest antecedent is."""
    for dialog, referents in zip(dialogs, find_referents(model, dialogs), strict=True):
        labels = {pronoun.word: pronoun for pronoun in dialog.pronouns or []}
        for found in (one for one in referents if one.word in labels):
            gold = labels[found.word]
            is_right = found.type == gold.type
            if found.type == PronounType.LISTED:
                is_right = any(nested(found.antecedents[0], one) for one in gold.antecedents)
            yield Decision(found, is_right)


def _fit(decisions: Sequence[Decision]) -> Line:
    odds = np.array([_log_odds(one.referent) for one in decisions])
    signs = np.array([1.0 if one.is_right else -1.0 for one in decisions])

    def loss(line: np.ndarray) -> float:
        # The second term keeps the line near the model's own where there are few decisions.
        return float(
            -log_expit(signs * (line[0] * odds + line[1])).sum() + np.square(line - _UNCHANGED).sum() / 2
        )

    slope, intercept = minimize(loss, _UNCHANGED, bounds=[(_MIN_SLOPE, None), (None, None)]).x
    return float(slope), float(intercept)


def _log_odds(referent: Referent) -> float:
    return float(logit(min(max(referent.confidence, _MARGIN), 1 - _MARGIN)))
