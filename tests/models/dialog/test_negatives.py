from collections import Counter

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from tests.models.tiny import SETTINGS
from viscoref.models.dialog.negatives import Negatives, draw


def negatives(kind, share, counts, options=3):
    changes = {"hard_negatives": kind, "hard_negative_share": share, "options_per_round": options}
    return Negatives(SETTINGS.train_dialog.model_copy(update=changes), torch.eye(101), counts)


class OneSubwordEach:
    """Option 1 is worded like option 0."""

    def subwords(self, ids):
        return [np.array([[one * (one != 1), 100], [0, 0]], np.int32) for one in ids]


@pytest.mark.parametrize(("others", "count"), [(99, 7), (99, 99), (3, 7)])
def test_the_drawn_few_estimate_the_sum_over_all(others, count):
    rng = np.random.default_rng(0)
    weights, values = 20 + np.exp(rng.uniform(-1, 5, others)), rng.uniform(1, 3, others)
    draws = [draw(weights, count, rng) for _ in range(1000)]
    assert {len(chosen) for chosen, _ in draws} == {count}
    assert count > others or {len(set(chosen)) for chosen, _ in draws} == {count}
    estimate = np.mean([(values[chosen] / expected).sum() for chosen, expected in draws])
    assert estimate == pytest.approx(values.sum(), rel=0.04)


@pytest.mark.parametrize("kind", ["similar", "frequent"])
def test_a_rival_is_always_drawn_unless_the_share_is_zero(kind):
    def sample(share):
        return negatives(kind, share, {1: 10_000}, 8).sample(0, range(1, 100), OneSubwordEach(), rng)

    rng = np.random.default_rng(0)
    assert all(sample(0.6)[0][0] == 0 and 1 in sample(0.6)[0] for _ in range(50))
    assert sample(0.0)[1][1:] == pytest.approx(7 / 99, rel=0.02)


def test_two_frequent_negatives_are_enough_to_learn_the_true_probabilities():
    rng, truths = np.random.default_rng(0), np.array([0.3, 0.2, *[0.5 / 28] * 28])
    sampler = negatives("frequent", 0.9, Counter({0: 30, 1: 20}))
    rows = [
        sampler.sample(truth, [one for one in range(30) if one != truth], None, rng)
        for truth in rng.choice(30, 3000, p=truths)
    ]
    options, corrections = np.array([row[0] for row in rows]), np.log([row[1] for row in rows])

    def loss(scores):
        corrected = scores[np.minimum(options, 2)] - corrections
        return (logsumexp(corrected, axis=1) - corrected[:, 0]).mean()

    learnt = softmax(minimize(loss, np.zeros(3)).x[np.minimum(range(30), 2)])
    assert learnt[:2] == pytest.approx(truths[:2], abs=0.06)
