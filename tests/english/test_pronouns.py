import json

import pytest

from viscoref.english.pronouns import PRONOUNS, find_pronouns


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (" ".join(PRONOUNS), list(PRONOUNS)),
        ("It's HIS, they\u2019re sure; he\u02bcd say", ["It", "HIS", "they", "he"]),
        ('no-it is "her" _them_', ["it", "her", "them"]),
        ("the item there, hers, theirs, itself, this, it2", []),
        ("hé he\u0301 e\u0301he \u0131t \u017fhe", []),
        ("", []),
    ],
)
def test_whole_words_in_any_case(text, found):
    assert [text[start:end] for start, end in find_pronouns(text)] == found


@pytest.mark.parametrize(
    ("split", "expected"), [("train", (9975, 5182, 31389)), ("val", (110, 83, 515)), ("test", (50, 11, 58))]
)
def test_selection_counts_on_visdial(shared, split, expected):
    data = json.loads((shared / "data" / f"visdial_1.0_{split}.json").read_bytes())["data"]
    counts = [
        sum(
            len(find_pronouns(data[f"{part}s"][turn[part]]))
            for turn in dialog["dialog"]
            for part in ("question", "answer")
            if part in turn
        )
        for dialog in data["dialogs"]
    ]
    selected = [count for count in counts if 4 <= count <= 10]
    assert (len(counts), len(selected), sum(selected)) == expected
