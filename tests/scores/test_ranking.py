import random
from math import log2

import pytest

from viscoref.core.errors import InputError
from viscoref.corpora.predictions import RankedRound
from viscoref.corpora.records import Dialog, Round, string_id
from viscoref.corpora.visdial import Relevance
from viscoref.scores.ranking import ndcg, ranks_from, score_ranks

IN_ORDER = list(range(1, 101))


def dialog(*true_options):
    return Dialog("7", "", [Round("q", "a", IN_ORDER, option) for option in true_options])


def ranked(*round_ids):
    return [RankedRound("7", number, IN_ORDER) for number in round_ids]


def test_a_worked_example_with_ranks_on_each_cut_off():
    scores = score_ranks([dialog(0, 4, 9, 10)], ranked(4, 3, 2, 1), [])
    mrr = 100 * (1 + 1 / 5 + 1 / 10 + 1 / 11) / 4
    assert scores == pytest.approx(
        {"mrr": mrr, "r_at_1": 25, "r_at_5": 50, "r_at_10": 75, "mean_rank": 6.75, "ndcg": None}
    )


def test_ndcg_has_linear_gain_and_stops_at_the_number_of_relevant_options():
    # Ranked first to third: 0.2, 0 and 1. The 0.6 is fourth, past the cut-off.
    ranks, relevance = [3, 4, 1, 2, *IN_ORDER[4:]], [1.0, 0.6, 0.2] + [0.0] * 97
    expected = 100 * (0.2 + 1 / 2) / (1 + 0.6 / log2(3) + 0.2 / 2)
    assert ndcg([Relevance("7", 2, relevance)], [*ranked(1), RankedRound("7", 2, ranks)]) == pytest.approx(
        expected
    )


def test_ndcg_leaves_out_rounds_that_are_not_ranked_or_have_nothing_relevant():
    first = [1.0] + [0.0] * 99
    left_out = [Relevance("8", 1, first[::-1]), Relevance("7", 2, [0.0] * 100)]
    assert ndcg([*left_out, Relevance("7", 1, first)], ranked(1, 2)) == 100
    assert ndcg(left_out, ranked(1, 2)) is None


def test_the_highest_score_gets_rank_one():
    assert ranks_from([0.1, 2.0, -3.0, 0.5], [1, 2, 3, 4]) == [3, 1, 4, 2]


def test_ties_do_not_depend_on_the_order_of_the_options():
    scores = {string_id(str(number)): number % 3 for number in range(100)}
    rankings = []
    for seed in range(3):
        ids = random.Random(seed).sample(list(scores), 100)
        rankings.append(dict(zip(ids, ranks_from([scores[one] for one in ids], ids), strict=True)))
    assert rankings[0] == rankings[1] == rankings[2]
    assert sorted(rankings[0].values()) == IN_ORDER


@pytest.mark.parametrize(
    ("gold", "rounds", "cause"),
    [
        (dialog(0, 0), ranked(1), "round 2 of image_id 7 has no ranks"),
        (dialog(0), ranked(1, 2), "round 2 of image_id 7 is ranked, but the gold file lacks it"),
        (dialog(None), ranked(1), "score against a labelled file"),
    ],
)
def test_ranks_that_do_not_fit_the_dialogs_are_refused(gold, rounds, cause):
    with pytest.raises(InputError, match=cause):
        score_ranks([gold], rounds, [])
