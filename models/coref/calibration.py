"""Making a resolver's confidence mean what it says: of its decisions at 0.9, nine in ten should be right."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from viscoref.core.errors import InputError
from viscoref.core.files import write_json
from viscoref.core.settings import Share

_FILE = "calibration.json"
# The log-odds of 0 and 1 are infinite.
_MARGIN = 1e-4
# A slope above 0 keeps the decisions in their order.
_MIN_SLOPE = 0.05
# A pronoun that is left costs a reader a glance back, and a wrong name misleads them.
_WRONG_REWRITE_COST = 2
_THRESHOLDS = [step / 20 for step in range(10, 19)]

Line = tuple[FiniteFloat, FiniteFloat]  # a slope and an intercept, over log-odds
_UNCHANGED: Line = (1.0, 0.0)


class Decision(NamedTuple):
    confidence: float  # the network's own
    is_linked: bool
    is_right: bool


class Calibration(BaseModel):
    """Platt's scaling, for the pronouns that got an antecedent and for those that didn't."""

    format: Literal[1, 2] = 2
    linked: Line = _UNCHANGED
    unlinked: Line = _UNCHANGED
    min_confidence: Share = 0.0  # for a rewrite; format 1 has none

    @classmethod
    def fitted(cls, decisions: Sequence[Decision]) -> Self:
        """`decisions` are on dialogs that the model didn't train on."""
        links = [one for one in decisions if one.is_linked]
        scaled = cls(linked=_fit(links), unlinked=_fit([one for one in decisions if not one.is_linked]))
        gains = [
            (scaled.confidence(one.confidence, True), one.is_right or -_WRONG_REWRITE_COST) for one in links
        ]
        best = max(_THRESHOLDS, key=lambda least: sum(gain for sure, gain in gains if sure >= least))
        return scaled.model_copy(update={"min_confidence": best})

    @classmethod
    def saved(cls, folder: Path) -> Self:
        """The first release's models have none, and keep the network's own confidence."""
        if not (folder / _FILE).exists():
            return cls()
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except ValidationError as error:
            raise InputError(f"{folder / _FILE} is damaged or from a later viscoref; restore it") from error

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.model_dump())

    def confidence(self, own: float, is_linked: bool) -> float:
        slope, intercept = line = self.linked if is_linked else self.unlinked
        return own if line == _UNCHANGED else (1 + math.tanh((slope * _log_odds(own) + intercept) / 2)) / 2


def _fit(decisions: Sequence[Decision]) -> Line:
    from scipy.optimize import minimize

    odds = np.array([_log_odds(one.confidence) for one in decisions])
    signs = np.array([1.0 if one.is_right else -1.0 for one in decisions])

    def loss(line: np.ndarray) -> float:
        # The second term keeps the line near the model's own where there are few decisions.
        misfit = np.logaddexp(0, -signs * (line[0] * odds + line[1])).sum()
        return float(misfit + np.square(line - _UNCHANGED).sum() / 2)

    slope, intercept = minimize(loss, _UNCHANGED, bounds=[(_MIN_SLOPE, None), (None, None)]).x
    return float(slope), float(intercept)


def _log_odds(confidence: float) -> float:
    bounded = min(max(confidence, _MARGIN), 1 - _MARGIN)
    return math.log(bounded / (1 - bounded))
