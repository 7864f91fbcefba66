import pytest

from viscoref.corpora.chats import chat_dialog
from viscoref.corpora.documents import Document
from viscoref.scores.resolved import count_resolved, f1_scores

WORDS = "the man 's hat and a big dog . a big dog ! is it wet ? is he ? is it sunny ?"
DIALOG = chat_dialog(Document("a", [WORDS.split()], None, [[(0, 1), (18, 18)], [(0, 3)], [(5, 7), (14, 14)]]))
IT, HE, SUNNY = 14, 18, 21


@pytest.mark.parametrize(
    ("links", "correct", "predicted"),
    [
        ({}, 0, 0),
        ({IT: [(5, 7)], HE: [(0, 1)], SUNNY: []}, 2, 2),
        ({IT: [(6, 7)]}, 1, 1),  # most of the phrase
        ({IT: [(9, 11)]}, 1, 1),  # a repeat that isn't labelled
        ({IT: [(7, 7)]}, 0, 1),
        ({IT: [(0, 12)]}, 0, 1),  # a span that holds everything
        ({IT: [(5, 7), (0, 1)]}, 0, 1),  # a guess at every phrase
        ({HE: [(0, 3)]}, 0, 1),  # another thing's phrase, around the right one
        ({SUNNY: [(5, 7)]}, 0, 1),
    ],
)
def test_a_pronoun_is_right_only_if_all_its_antecedents_are(links, correct, predicted):
    assert count_resolved(DIALOG, links) == (correct, predicted, 2)


def test_the_scores_are_over_pronouns():
    scores = f1_scores([count_resolved(DIALOG, one) for one in ({IT: [(5, 7)], SUNNY: [(5, 7)]}, {})])
    assert [scores[name] for name in ("precision", "recall", "f1")] == pytest.approx([50, 25, 100 / 3])
    assert scores["f1_interval"] == {"low": 0, "high": 50}
