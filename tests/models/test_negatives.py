import numpy as np
import pytest

from viscoref.models.dialog.negatives import draw


@pytest.mark.parametrize(("others", "count"), [(99, 7), (99, 99), (3, 7)])
def test_the_drawn_few_estimate_the_sum_over_all(others, count):
    rng = np.random.default_rng(0)
    cosines, values = rng.uniform(-0.2, 1, others).astype(np.float32), rng.uniform(1, 3, others)
    draws = [draw(cosines, count, 0.6, rng) for _ in range(1000)]
    assert {len(chosen) for chosen, _ in draws} == {count}
    assert count > others or {len(set(chosen)) for chosen, _ in draws} == {count}
    estimate = np.mean([(values[chosen] / expected).sum() for chosen, expected in draws])
    assert estimate == pytest.approx(values.sum(), rel=0.04)


def test_a_look_alike_is_always_drawn_unless_the_share_is_zero():
    rng, cosines = np.random.default_rng(0), np.array([0.9] + [0.0] * 98, np.float32)
    assert all(0 in draw(cosines, 7, 0.6, rng)[0] for _ in range(50))
    assert draw(cosines, 7, 0.0, rng)[1] == pytest.approx(7 / 99)
