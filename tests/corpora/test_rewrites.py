import pytest

from tests.corpora.samples import save_lines
from viscoref.corpora.records import PronounType
from viscoref.corpora.rewrites import REWRITE_CASES, RewriteCase, from_case, read_rewrite_cases
from viscoref.dialogs.turns import Turn

OPENING = "Tell me about the warranty."


def test_messages_and_turns_read_alike_and_are_stored_whole(tmp_path):
    messages = [{"role": "user", "content": text} for text in (OPENING, "Is it long?")]
    records = [
        {"messages": messages, "rewrite": "Is the warranty long?", "kind": "replace"},
        {"id": "b", "turns": [f"Q: {OPENING}", "Q: Is it long?"], "Rewrite": "Q: Is the warranty long?"},
    ]
    cases = list(read_rewrite_cases(save_lines(tmp_path / "file.jsonl", records)))
    assert [(one.key, one.kind) for one in cases] == [("1", "replace"), ("b", None)]
    for one in cases:
        assert ([turn.text for turn in one.turns], one.rewrite) == (
            [OPENING, "Is it long?"],
            "Is the warranty long?",
        )
    REWRITE_CASES.write(tmp_path / "table", cases)
    assert REWRITE_CASES.read(tmp_path / "table") == cases


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"rewrite": " "}, '"rewrite"'), ({"rewrite": ["Hi"]}, '"rewrite"'), ({"turns": [""]}, "no text")],
)
def test_a_bad_case_costs_only_itself(tmp_path, changes, cause):
    good = {"turns": ["Hi"], "rewrite": "Hi"}
    first, second = read_rewrite_cases(save_lines(tmp_path / "file.jsonl", [good, good | changes]))
    assert first.rewrite == "Hi" and second.place == "line 2" and cause in second.reason


@pytest.mark.parametrize(
    ("turn", "rewrite", "labels"),
    [
        ("Is it long?", "Is the warranty long?", [(PronounType.LISTED, ["the warranty"])]),
        ("Got it, thanks!", "got it, thanks", [(PronounType.NON_REFERENTIAL, [])]),
        ("Do they deliver?", "Do they deliver?", [(PronounType.UNLISTED, [])]),
        ("My kettle leaks. Is it covered?", "My kettle leaks. Is it covered?", []),
        ("Is it long?", "Is it very long?", []),
        ("Is it long?", "Is the guarantee long?", []),
    ],
)
def test_a_rewrite_labels_only_what_it_shows(turn, rewrite, labels):
    text = from_case(RewriteCase("a", [Turn("question", OPENING), Turn("question", turn)], rewrite))
    found = [(one.type, [place.text_in(text.turns) for place in one.antecedents]) for one in text.labels]
    assert found == labels
