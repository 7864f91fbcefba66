"""Transcripts as people type and export them."""

import json

import pytest

from viscoref import Dialog, read_dialog
from viscoref.dialogs.dialog import turns_of
from viscoref.dialogs.turns import Turn, last_question

CLEAN = [
    Turn("caption", "A man on a bench."),
    Turn("question", "Is he old?"),
    Turn("answer", "Yes"),
    Turn("question", "What color is his hat?"),
]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "dialog.txt").write_text(text.replace("|", "\n"))
        return [Turn(one.role, one.text) for one in turns_of(read_dialog(tmp_path / "dialog.txt"))]

    return read


@pytest.mark.parametrize(
    "form",
    [
        "Caption: {}|User: {}|Assistant: {}|User: {}",
        "System: Be brief.|Caption: {}|Human: {}|AI: {}|Human: {}",
        "{}|**User:** {}|**Assistant:** {}|**User:** {}",
        "Caption: {}|A: {}|B: {}|A: {}",
        "Caption: {}|B: {}|A: {}|B: {}",
        "{}|Anna Smith: {}|Zo\xeb: {}|Anna Smith: {}",
        "{}|Speaker 1: {}|Speaker 2: {}|Speaker 1: {}",
        "{}|[10:31] Anna: {}|[10:32] Bo: {}|[10:32] Anna: {}",
        "{}|Anna: {}|Bo: {}|Cy: {}",
        "{}|1. {}|2. {}|3. {}",
        "1) {}|2) {}|3) {}|4) {}",
        "{}|1: {}|2: {}|1: {}",
        "Caption:|{}|Q:|{}|A:|{}|Q:|{}",
        "Caption: {}|User:|{}||Assistant:|{}||User:|{}",
        "Caption: {}|Q: {} A: {}|Q: {}",
        "Caption: {} Q: {} A: {} Q: {}",
        "{}|{} {}|{}",
        "{}|{}\t{}|{}",
        "{}|1. {} {}|2. {}",
        "{}|Anna: {} Bo: {}|Anna: {}",
        "{}|A: {} B: {}|A: {}",
        "{}|You said:|{}|ChatGPT said:|{}|You said:|{}",
        "{}|Assistant: {}|User: {}|Assistant: {}",
        "{}|Ken: {}|User: {}|Ken: {}",
        "{}|User 1: {}|User 2: {}|User 1: {}",
        "Description: {}|User: {}|Assistant: {}|User: {}",
        "Photo: {}|Anna: {}|Bo: {}|Anna: {}",
    ],
)
def test_every_way_to_label_gives_the_same_turns(read, form):
    assert read(form.format(*(turn.text for turn in CLEAN))) == CLEAN


@pytest.mark.parametrize("labels", [("User", "Assistant"), ("Q", "A"), ("Anna", "Bo")])
def test_a_reply_of_two_lines_is_one_turn(read, labels):
    turns = read("{0}: Is he old?|{1}: Yes.|He has a stick.|{0}: Is it red?".format(*labels))
    assert [turn.role for turn in turns] == ["question", "answer", "question"]
    assert turns[1].text == "Yes.\nHe has a stick."


@pytest.mark.parametrize(
    "lines",
    [
        ["PK is a dog on a sofa.", "Is he asleep?"],
        ["A sign.", "What is on it?", "It says: stop", "Is it red?"],
        ["Two dogs.", "How many are brown?", "2. Maybe one", "Are they wet?"],
        ["A bus.", "Which is it, A: red or B: blue?", "Red"],
        ["A man.", "Is he old? Yes or no"],
        ["A man.", "Color: is it red?", "Yes: bright red"],
        ["System: a computer on a desk", "Is it on?", "Yes"],
    ],
    ids=["like a zip", "a colon", "a number", "choices", "yes or no", "topics", "no chat"],
)
def test_text_that_only_looks_like_a_label_or_an_archive_is_kept(read, lines):
    assert [turn.text for turn in read("|".join(lines))] == lines


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("Q: Is he old?|A: Yes|describe his hat", "qaq"),
        ("Q: Is he old?|A: Yes|He has a stick", "qa"),
        ("Q: Is he old?|A: Yes|his hair color|A: grey", "qaqa"),
        ("Caption:|Is he old?|Yes|Is it big?", "cqaq"),
        ("Q: Which is it, A: red or B: blue?", "q"),
        ("User: Describe it.|Assistant: A cat. Anything else?", "qa"),
        ("User 1: Is he old?|Assistant 1: Yes|User 2: Is it big?", "qaq"),
    ],
)
def test_roles_where_labels_are_sparse_or_misleading(read, text, roles):
    assert "".join(turn.role[0] for turn in read(text)) == roles


def test_a_program_that_gives_a_round_as_one_turn_keeps_its_turn_numbers_and_is_told():
    with pytest.warns(UserWarning, match="holds a question and an answer"):
        assert len(turns_of(Dialog(["Q: Is he old? A: Yes", "Q: Is he tall?"]))) == 2


def test_the_last_question_of_each_sample(shared):
    folder = shared / "checks" / "inputs" / "transcripts"
    expected = json.loads((folder / "last_questions.json").read_text())
    found = {name: turns_of(read_dialog(folder / name)) for name in expected}
    assert {name: turns[last_question(turns)].text for name, turns in found.items()} == expected
