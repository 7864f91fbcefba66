"""Bootstrap intervals. Dialogs are what is resampled, because the rounds of one are not independent."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 2000


def ratio_interval(parts: Sequence[float], wholes: Sequence[float]) -> dict[str, float]:
    """The central 95% of 100 * sum(parts) / sum(wholes), given one part and one whole for each dialog."""
    rng, pairs = np.random.default_rng(0), np.array([parts, wholes], dtype=np.float64)
    sums = np.array([pairs[:, rng.integers(len(parts), size=len(parts))].sum(1) for _ in range(_RESAMPLES)])
    low, high = np.percentile(100 * sums[:, 0] / np.maximum(sums[:, 1], 1), [2.5, 97.5])
    return {"low": float(low), "high": float(high)}
