"""Bootstrap intervals. Dialogs are what is resampled, because the rounds of one are not independent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000

# One dialog's (numerator, denominator). A score is 100 * sum(numerators) / sum(denominators).
Tally = tuple[float, float]


def ratio_interval(tallies: Sequence[Tally]) -> dict[str, float]:
    return _central_95_percent(_resampled(tallies))


def paired_difference(ours: Sequence[Tally], theirs: Sequence[Tally]) -> dict[str, float]:
    """Our score minus theirs on the same dialogs, with a 95% interval from resampling both alike."""
    if len(ours) != len(theirs):
        raise ValueError("a paired difference needs the same dialogs on both sides")
    return difference_of(draws(ours), draws(theirs))


def score(tallies: Sequence[Tally] | NDArray[np.float64]) -> float:
    part, whole = np.sum(tallies, axis=0)
    return float(100 * part / whole) if whole else 0.0


def draws(tallies: Sequence[Tally]) -> NDArray[np.float64]:
    """The score, and then its bootstrap samples. Arithmetic on several scores carries over to these."""
    return np.array([score(tallies), *_resampled(tallies)])


def interval_of(drawn: NDArray[np.float64]) -> dict[str, float]:
    return _central_95_percent(drawn[1:])


def difference_of(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> dict[str, float]:
    return {"difference": float(ours[0] - theirs[0]), **interval_of(ours - theirs)}


def _resampled(tallies: Sequence[Tally]) -> NDArray[np.float64]:
    """The scores of bootstrap samples. The seed is fixed, so lists of equal length get the same draws."""
    rng, pairs = np.random.default_rng(0), np.array(tallies, dtype=np.float64)
    return np.array([score(pairs[rng.integers(len(pairs), size=len(pairs))]) for _ in range(_RESAMPLES)])


def _central_95_percent(values: NDArray[np.float64]) -> dict[str, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return {"low": float(low), "high": float(high)}
