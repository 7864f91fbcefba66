import numpy as np
import pytest

from viscoref.corpora.records import Dialog, Round
from viscoref.scores.intervals import paired_difference, ratio_interval
from viscoref.scores.subsets import subset_scores


def test_pairing_shows_a_gain_that_the_separate_intervals_hide():
    rng = np.random.default_rng(0)
    theirs = [(part, 10) for part in rng.uniform(1, 9, 50)]
    ours = [(part + rng.normal(0.1, 0.05), whole) for part, whole in theirs]
    assert ratio_interval(ours)["low"] < ratio_interval(theirs)["high"]
    found = paired_difference(ours, theirs)
    assert 0.7 < found["low"] < found["difference"] < found["high"] < 1.3
    reordered = paired_difference(theirs[::-1], theirs)
    assert reordered["low"] < 0 < reordered["high"]
    with pytest.raises(ValueError, match="same dialogs"):
        paired_difference(ours[1:], theirs)


def test_subsets_count_pronouns_other_than_it():
    def dialog(*questions):
        return Dialog("1", "his dog", [Round(question, "yes", [1, 2], 0) for question in questions])

    dialogs = [
        dialog("is he in it", "is his hat on"),
        dialog("is it sunny", "any cars"),
        dialog("is she old"),
    ]
    found = subset_scores(dialogs, [[1, 2], [4, 1], [5]])
    assert {name: (one["dialogs"], one["mrr"]) for name, one in found.items()} == {
        "pronouns_2": (1, 75),
        "pronouns_any": (2, pytest.approx(100 * 1.7 / 3)),
        "pronoun_rounds": (3, pytest.approx(100 * 1.95 / 4)),
    }
