"""When a challenger has beaten the champion by more than the choice of evaluation dialogs could explain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viscoref.scores.intervals import Tally, score

SIGNIFICANCE = 0.05
_SWAPS = 10_000


@dataclass(frozen=True)
class Comparison:
    challenger: float
    champion: float
    p_value: float

    @property
    def challenger_wins(self) -> bool:
        return self.challenger > self.champion and self.p_value < SIGNIFICANCE


def challenger_wins(comparisons: Sequence[Comparison], is_same_network: bool = False) -> bool:
    """It must be no worse by any score. Unless only its use differs, it must be clearly better by one."""
    is_no_worse = all(one.challenger >= one.champion for one in comparisons)
    return is_no_worse and (is_same_network or any(one.challenger_wins for one in comparisons))


def compare(challenger: Sequence[Tally], champion: Sequence[Tally]) -> Comparison:
    """A one-sided, paired permutation test: how often does swapping results at random gain as much?

    Whole dialogs are swapped, because the rounds of one are not independent. Unlike a bootstrap, the test
    stays valid on a handful of dialogs.
    """
    new, old = np.array(challenger, np.float64), np.array(champion, np.float64)
    gain, rng, as_large = score(new) - score(old), np.random.default_rng(0), 0
    for _ in range(_SWAPS):
        swapped = rng.random((len(new), 1)) < 0.5
        as_large += score(np.where(swapped, old, new)) - score(np.where(swapped, new, old)) >= gain - 1e-9
    return Comparison(score(new), score(old), (1 + as_large) / (1 + _SWAPS))
