import numpy as np
import pytest

from viscoref.pipelines.retraining.rule import Comparison, challenger_wins, compare


def tallies(parts):
    return [(part, 10) for part in parts]


def test_a_steady_gain_wins_and_a_loss_or_a_tie_does_not():
    champion = np.random.default_rng(0).uniform(2, 8, 40)
    better = compare(tallies(champion + 0.1), tallies(champion))
    assert better.challenger_wins and better.challenger - better.champion == pytest.approx(1)
    assert not compare(tallies(champion - 0.1), tallies(champion)).challenger_wins
    assert compare(tallies(champion), tallies(champion)).p_value == 1


def test_a_larger_gain_that_rests_on_two_dialogs_is_noise():
    lucky = compare(tallies([10, 10] + [5] * 38), tallies([0, 0] + [5] * 38))
    assert lucky.challenger - lucky.champion == pytest.approx(5)
    assert lucky.p_value == pytest.approx(1 / 4, abs=0.02) and not lucky.challenger_wins


@pytest.mark.parametrize(("dialogs", "wins"), [(1, False), (4, False), (5, True)])
def test_it_takes_five_dialogs_to_win(dialogs, wins):
    assert compare(tallies([9] * dialogs), tallies([1] * dialogs)).challenger_wins == wins


def test_a_clear_gain_by_one_score_wins_unless_the_other_is_lower():
    better, same, lower = Comparison(80, 70, 0.01), Comparison(60, 60, 1), Comparison(59, 60, 0.6)
    assert challenger_wins([better, same]) and challenger_wins([same, better])
    assert not challenger_wins([better, lower]) and not challenger_wins([same, same])
