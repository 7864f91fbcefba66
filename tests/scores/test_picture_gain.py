import pytest

from viscoref.corpora.predictions import RankedRound
from viscoref.corpora.records import Dialog, Round
from viscoref.scores.picture_gain import question_kind, ranker_gain


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("what color is his shirt", "colour"),
        ("can you tell what colour it is", "colour"),
        ("is the photo in color", "yes_no"),
        ("any people", "yes_no"),
        ("How many colors are there", "count"),
        ("is it day or night", "other"),
        ("where is he", "other"),
    ],
)
def test_kinds_of_question(question, kind):
    assert question_kind(question) == kind


def test_each_kind_of_question_gets_its_own_gain():
    rounds = [Round(question, "a", [1, 2], 0) for question in ("what color is it", "is it sunny")]
    dialogs = [Dialog(name, "a bus", rounds) for name in "78"]

    def ranked(*ranks):
        return [[RankedRound(one.picture, n, own) for n, own in enumerate(ranks, 1)] for one in dialogs]

    gains = ranker_gain(dialogs, ranked([1, 2], [1, 2]), ranked([2, 1], [1, 2]))
    assert gains.pop("dialogs") == 2
    assert {
        name: (one["with"], one["without"], one["low"], one["rounds"]) for name, one in gains.items()
    } == {
        "all": (100, 75, 25, 4),
        "colour": (100, 50, 50, 2),
        "yes_no": (100, 100, 0, 2),
    }
