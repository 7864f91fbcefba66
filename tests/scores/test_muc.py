from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scorch.scores import muc as independent_muc

from viscoref.scores.muc import muc


def clusters(text):
    return [set(cluster) for cluster in text.split()]


@pytest.mark.parametrize(
    ("key", "response", "precision", "recall"),
    [
        ("abcd", "ab cd", 2 / 2, 2 / 3),
        ("ab cd", "abcd", 2 / 3, 2 / 2),
        ("abc", "ac", 1 / 1, 1 / 2),
        ("abcdefg", "abc def ghi", 4 / 6, 4 / 6),
        ("abc defg", "ab cd fghi", 2 / 5, 2 / 5),
        ("abcde fg hijkl", "abcde fghijkl", 9 / 10, 9 / 9),
        ("ab cd", "ac bd", 0, 0),
        ("ab", "", 0, 0),
        ("a b", "a b", 0, 0),
    ],
)
def test_worked_examples(key, response, precision, recall):
    f1 = 2 * precision * recall / (precision + recall or 1)
    assert muc(clusters(key), clusters(response)) == pytest.approx((100 * precision, 100 * recall, 100 * f1))


def partition(cluster_of):
    members = defaultdict(set)
    for mention, cluster in cluster_of.items():
        members[cluster].add(mention)
    return list(members.values())


PARTITIONS = st.dictionaries(st.integers(0, 14), st.integers(0, 3), min_size=5).map(partition)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(PARTITIONS, PARTITIONS)
def test_agrees_with_scorch(key, response):
    recall, precision, f1 = independent_muc(key, response)
    assert muc(key, response) == pytest.approx((100 * precision, 100 * recall, 100 * f1))
