import pytest

from viscoref.english.names import find_names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call Priya Nair today", ["Priya Nair"]),
        ("Mark waves to DeShawn. Zebras graze.", ["Mark", "DeShawn"]),
        ("Mark the spot, and ask mom", ["mom"]),
        ("I saw my dog Rex, a cat named Tom and the Christmas tree on Monday", []),
        ("Do you sell Nikon cameras or Canon film?", []),
        ("WHERE IS ANN", []),
        ("A Man Rides A Big Horse", []),
    ],
)
def test_names_are_found_by_their_capitals(text, expected):
    assert [text[start:end] for start, end in find_names(text)] == expected
