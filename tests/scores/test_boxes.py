import pytest

from viscoref.scores.boxes import is_right

LEFT, RIGHT = (0, 0, 10, 10), (20, 0, 30, 10)


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [
        ([(0, 0, 10, 5)], [LEFT], True),
        ([(0, 0, 10, 4.9)], [LEFT], False),
        ([RIGHT], [LEFT, RIGHT], True),
        ([(0, 0, 30, 10)], [LEFT, RIGHT], True),
        ([LEFT, RIGHT], [(0, 0, 30, 10)], True),
        ([LEFT, RIGHT], [LEFT], False),
        ([], [LEFT], False),
        ([(5, 5, 5, 5)], [(5, 5, 5, 5)], False),
    ],
)
def test_the_enclosing_box_must_overlap_half_of_a_gold_box_or_of_all(predicted, gold, expected):
    assert is_right(predicted, gold) == expected
