import numpy as np
import pytest

from viscoref.scores.intervals import paired_difference
from viscoref.scores.spread import difference_over_seeds, mean_scores

DIALOGS, GAIN = 60, 2.0


def simulated(rng, seeds, spread):
    """Two systems' tallies on a new draw of dialogs and seeds. In truth the first is better by GAIN."""
    wholes, ease = rng.integers(5, 15, DIALOGS), rng.normal(50, 15, DIALOGS)
    sides = []
    for count, gain in zip(seeds, (GAIN, 0), strict=True):
        luck = rng.normal(0, spread, (count, 1)) * (count > 1)  # one seed stands for an untrained system
        # Each system has dialogs that suit it, and so has each of its seeds.
        points = ease + gain + rng.normal(0, 3, DIALOGS) + luck + rng.normal(0, 6, (count, DIALOGS))
        sides.append(np.stack([points * wholes / 100, np.broadcast_to(wholes, points.shape)], axis=-1))
    return sides


def coverage(interval, seeds, spread, trials):
    rng = np.random.default_rng(0)
    found = [interval(*simulated(rng, seeds, spread)) for _ in range(trials)]
    return np.mean([one["low"] <= GAIN <= one["high"] for one in found])


@pytest.mark.parametrize("seeds", [(3, 3), (5, 5), (3, 1)])
@pytest.mark.parametrize("spread", [0, 1, 4])
def test_a_differences_interval_holds_the_truth_about_95_times_in_100(seeds, spread):
    assert 0.91 <= coverage(difference_over_seeds, seeds, spread, 600) <= 0.985


def test_luck_that_two_variants_seeds_share_leaves_their_difference_as_sure():
    ours, theirs = simulated(np.random.default_rng(0), (3, 3), 0)
    luck = np.array([-4, 1, 6])[:, None, None] * ours[..., 1:] / 100 * [1, 0]
    assert difference_over_seeds(ours + luck, theirs + luck) == pytest.approx(
        difference_over_seeds(ours, theirs)
    )


def test_an_interval_over_dialogs_alone_would_not():
    def over_dialogs(ours, theirs):
        return difference_over_seeds([ours.mean(axis=0)] * 2, [theirs.mean(axis=0)] * 2)

    assert coverage(over_dialogs, (3, 3), 4, 100) < 0.6


def test_the_interval_widens_with_the_spread_between_seeds():
    found = [difference_over_seeds(*simulated(np.random.default_rng(1), (3, 3), one)) for one in (0, 2, 4, 8)]
    widths = [one["high"] - one["low"] for one in found]
    assert widths == sorted(widths) and widths[-1] > 4 * widths[0]


def test_seeds_that_agree_give_the_interval_of_one():
    (ours,), (theirs,) = simulated(np.random.default_rng(0), (1, 1), 0)
    single = difference_over_seeds([ours], [theirs])
    assert single == paired_difference(ours, theirs)
    assert difference_over_seeds([ours] * 3, [theirs] * 2) == pytest.approx(single, abs=0.15)
    nothing = [[(0, 0)] * 4] * 2
    assert difference_over_seeds(nothing, nothing) == {"difference": 0, "low": 0, "high": 0}


def test_scores_become_means_and_spreads_of_the_same_shape():
    def scores(f1):
        gain = {"difference": f1 - 59, "low": f1 - 60, "high": f1 - 58, "rounds": 7}
        return {
            "data": "real",
            "f1": f1,
            "f1_interval": {"low": f1 - 1, "high": f1 + 1},
            "ndcg": None,
            "gain": gain,
        }

    assert mean_scores([scores(60.0)]) == scores(60.0)
    found = mean_scores([scores(60.0), scores(62.0), scores(64.0)])
    assert (found["data"], found["f1"], found["f1_sd"], found["ndcg"]) == ("real", 62, 2, None)
    assert found["f1_interval"]["low"] < 59 and found["f1_interval"]["high"] > 65
    ends = {end: value - 59 for end, value in found["f1_interval"].items()}
    assert found["gain"] == pytest.approx({"difference": 3, "difference_sd": 2, "rounds": 7, **ends})
    assert mean_scores([scores(60.0)] * 2)["f1_interval"] == pytest.approx({"low": 59, "high": 61})
    assert mean_scores([scores(2.0), scores(98.0)])["f1_interval"] == {"low": 0, "high": 100}
