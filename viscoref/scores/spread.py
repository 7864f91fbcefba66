"""Scores over several training seeds: their mean and spread, and intervals that allow for the seeds.

These are Student's intervals with Satterthwaite's degrees of freedom. Resampling three seeds, as a bootstrap
would, gives intervals that are far too narrow.
"""

from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean, stdev, variance
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viscoref.scores.intervals import Tally, paired_difference, score

_INTERVAL_WIDTH = 2 * NormalDist().inv_cdf(0.975)  # in standard errors

# An estimate of a variance, and its degrees of freedom.
_Estimate = tuple[float, float]


def mean_scores(by_seed: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge the seeds' scores.json into one of the same shape, and add a `NAME_sd` for each mean."""
    if len(by_seed) == 1:
        return dict(by_seed[0])
    shared = [name for name in by_seed[0] if all(name in one for one in by_seed)]
    values, merged = {name: [one[name] for one in by_seed] for name in shared}, dict[str, Any]()
    for name, found in values.items():
        if name.endswith("_interval"):
            ends = _interval_of_mean(values[name.removesuffix("_interval")], found)
            merged[name] = {end: min(max(value, 0.0), 100.0) for end, value in ends.items()}
        elif isinstance(found[0], Mapping):
            merged[name] = mean_scores(found)
        elif name in ("low", "high"):
            merged[name] = _interval_of_mean(values["difference"], by_seed)[name]
        elif isinstance(found[0], float) or any(one != found[0] for one in found):
            merged |= {name: fmean(found), f"{name}_sd": stdev(found)}
        else:
            merged[name] = found[0]  # a count, a label, or a score that is missing
    return merged


def difference_over_seeds(
    ours: Sequence[Sequence[Tally]], theirs: Sequence[Sequence[Tally]]
) -> dict[str, float]:
    """Our mean score minus theirs, with a 95% interval. Each side has each seed's tallies.

    The dialogs are paired, and so are the seeds if the sides have equally many. A side with one seed counts
    as having no luck in training.
    """
    if len(ours) == len(theirs) == 1:
        return paired_difference(ours[0], theirs[0])
    (dialogs,) = {len(seed) for seed in (*ours, *theirs)}
    scores = [np.array([score(seed) for seed in side]) for side in (ours, theirs)]
    effects = [np.array([_effects(seed) for seed in side]) for side in (ours, theirs)]
    total = float(np.sum((effects[0].mean(axis=0) - effects[1].mean(axis=0)) ** 2))
    estimates: list[_Estimate] = [(total, max(dialogs - 1, 1))]
    difference = fmean(scores[0]) - fmean(scores[1])
    if len(ours) == len(theirs):
        # Variants with the same seed draw the same batches, and that luck cancels in their difference.
        scores, effects = [scores[0] - scores[1]], [effects[0] - effects[1]]
    for own, effect in zip(scores, effects, strict=True):
        if (seeds := len(own)) > 1:
            # Equally good seeds still score differently on these dialogs. That part is in `total` already.
            from_dialogs = float(effect.var(axis=0, ddof=1).sum())
            between = float(np.var(own, ddof=1))
            total += max(between - from_dialogs, 0) / seeds
            estimates.append((between / seeds, seeds - 1))
    return {"difference": difference, **_student_interval(difference, total, estimates)}


def _effects(tallies: Sequence[Tally]) -> NDArray[np.float64]:
    """How far each dialog moves the score. The sum of their squares is the score's variance over dialogs."""
    parts, wholes = np.array(tallies, dtype=np.float64).T
    return np.asarray((100 * parts - score(tallies) * wholes) / (wholes.sum() or 1))


def _interval_of_mean(values: Sequence[float], intervals: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """From each seed's interval over dialogs. It errs on the wide side, as if all seeds shared that luck."""
    dialogs = fmean(((one["high"] - one["low"]) / _INTERVAL_WIDTH) ** 2 for one in intervals)
    seeds = variance(values) / len(values)
    return _student_interval(fmean(values), dialogs + seeds, [(seeds, len(values) - 1)])


def _student_interval(middle: float, total: float, estimates: Sequence[_Estimate]) -> dict[str, float]:
    """`total` is the variance of `middle`, and `estimates` are those that it was made from."""
    from scipy.special import stdtrit  # slow to import, and one seed doesn't need it

    doubt = sum(estimate**2 / freedom for estimate, freedom in estimates)
    freedom = max(total**2 / doubt, 1) if doubt else np.inf
    margin = float(stdtrit(freedom, 0.975) * total**0.5)
    return {"low": middle - margin, "high": middle + margin}
