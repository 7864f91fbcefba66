from collections import Counter
from itertools import permutations

import pytest

from tests.survey.simulated import listed
from viscoref.corpora.records import PronounType
from viscoref.survey.dialogs import Answer, SurveyDialog
from viscoref.survey.labels import split_of, vispro_record
from viscoref.survey.quality import Worker, agreement
from viscoref.survey.voting import vote

A, B, C = (0, 1), (3, 4), (12, 13)
UNLISTED, NOTHING = Answer(PronounType.UNLISTED), Answer(PronounType.NON_REFERENTIAL)


def test_a_workers_overlapping_sets_are_one_cluster_and_only_earlier_phrases_are_antecedents():
    labels, tied = vote([{10: listed(A), 20: listed(C), 30: listed(A, C), 40: listed(B)}])
    assert labels == {10: listed(A), 20: listed(A, C), 30: listed(A, C), 40: listed(B)}
    assert not tied


def test_clusters_are_merged_before_the_vote():
    """Nobody but the first ticks A for the last pronoun, yet two workers' clusters have it."""
    workers = [
        {20: listed(A, C), 30: listed(A, C)},
        {20: listed(A, C), 30: listed(C)},
        {20: NOTHING, 30: listed(C)},
    ]
    assert vote(workers)[0] == {20: listed(A, C), 30: listed(A, C)}


def test_a_dialog_that_spans_two_surveys_is_decided_by_who_saw_each_pronoun():
    workers = [{20: listed(A, C)}] * 2 + [{30: listed(C)}] * 5
    assert vote(workers)[0] == {20: listed(A, C), 30: listed(A, C)}


@pytest.mark.parametrize(
    ("answers", "label", "tie"),
    [
        ([listed(A), listed(A), listed(A, B), NOTHING], listed(A), False),
        ([listed(A, B), listed(A, B), listed(A), listed(A)], listed(A), False),
        ([listed(A), NOTHING, NOTHING, UNLISTED], NOTHING, False),
        ([listed(A), listed(A), NOTHING, NOTHING], listed(A), True),
        ([UNLISTED, UNLISTED, NOTHING, NOTHING], UNLISTED, True),
        ([listed(A), listed(A), listed(B), listed(B)], listed(B), True),
        ([listed(A), listed(A), listed(B), NOTHING], listed(A), True),
    ],
)
def test_majorities_and_ties_in_any_order(answers, label, tie):
    for order in permutations(answers):
        assert vote({20: answer} for answer in order) == ({20: label}, [20] * tie)


def test_agreement_is_over_the_pronouns_that_the_worker_answered():
    labels = {"d": {20: listed(A, C), 30: listed(B), 40: NOTHING}}
    votes = Counter({("d", word): 2 for word in labels["d"]})
    assert agreement(Worker(kept={"d": {20: listed(A, C)}}), labels, votes) == 100
    assert agreement(Worker(kept={"d": {20: listed(C), 30: listed(B)}}), labels, votes) == pytest.approx(80)
    assert agreement(Worker(kept={"d": {40: NOTHING}, "waiting": {20: listed(A)}}), labels, votes) is None


def test_one_worker_alone_has_no_agreement():
    labels = {"d": {20: listed(A, C)}}
    assert agreement(Worker(kept=labels), labels, Counter({("d", 20): 1})) is None


def test_not_discussed_needs_a_cluster_with_no_phrase_in_the_dialog():
    sentences = [
        text.split() for text in ("a dog and a cat .", "is it old ?", "yes , the dog likes it and it .")
    ]
    dialog = SurveyDialog("d", "1", sentences, [A, B, C])
    record = vispro_record(dialog, {7: listed(A), 15: listed(B), 17: listed(A, C)}, "workers")
    assert [info["not_discussed"] for info in record["pronoun_info"]] == [False, True, False]
    assert record["clusters"] == [[A, (7, 7), C, (17, 17)], [B, (15, 15)]]
    assert record["correct_caption_NPs"] == record["pronoun_info"][0]["candidate_NPs"] == [A, B]


def test_splits_are_80_10_10_and_never_change():
    splits = [split_of(SurveyDialog("any", str(picture), [], [])) for picture in range(5000)]
    assert Counter(splits) == pytest.approx({"train": 4000, "val": 500, "test": 500}, abs=60)
    # Stored, because a release that moved a dialog would put training data into a test split.
    assert [picture for picture in range(40) if splits[picture] == "test"] == [11, 15, 17, 24]
