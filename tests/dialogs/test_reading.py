import gzip
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from viscoref import Dialog, ViscorefError, read_dialog
from viscoref.dialogs.dialog import turns_of
from viscoref.dialogs.turns import MAX_TURNS, Turn

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)
CAPTION, QUESTION, ANSWER = "A man and his dog.", "Is he old?", "No, he\u2019s 20: a café student"
TURNS = [Turn("caption", CAPTION), Turn("question", QUESTION), Turn("answer", ANSWER)]
UTTERANCES = st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff"), min_size=1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mes dialogues é")

    def read(content, name="dialog.txt"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dialog(folder / name)

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"Caption: {CAPTION}\nQ: {QUESTION}\nA: {ANSWER}\n",
        f"{CAPTION}\n{QUESTION}\n{ANSWER}",
        f"CAPTION:{CAPTION}\r\n\r\n\tq1 : {QUESTION}  \r\n  Answer 1: {ANSWER}\r\n",
        json.dumps([CAPTION, QUESTION, ANSWER]),
        json.dumps({"id": 7, "Caption": CAPTION, "turns": [f"Q: {QUESTION}", ANSWER]}, indent=2),
        json.dumps([{"caption": CAPTION, "dialog": [{"question": QUESTION, "answer": ANSWER}]}]),
    ],
)
def test_every_form_gives_the_same_turns(read, content):
    assert turns_of(read(content)) == TURNS


@pytest.mark.parametrize(
    ("lines", "roles"),
    [
        ("a dog|is it big|yes|any people|no", "cqaqa"),
        ("is it big|yes", "qa"),
        ("daytime|yes", "qa"),
        ("Daytime?|it is", "qa"),
        ("a dog|how old|maybe 3?|color", "cqaq"),
        ("a dog|is it big|is it brown", "cqq"),
        ("a dog|is it big|can't tell|what is near it|what looks like a ball", "cqaqa"),
        ("A: yes|A: it is|Q: why", "aaq"),
        ("[laughs] a dog|Q: is it big|A:", "cqa"),
    ],
)
def test_roles_of_lines_without_labels(read, lines, roles):
    assert "".join(turn.role[0] for turn in turns_of(read(lines.replace("|", "\n")))) == roles


@SEEDED
@given(
    st.lists(st.tuples(st.sampled_from("QAqa"), UTTERANCES.map(str.strip).filter(bool)), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n  ", " \r\n\t"]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_a_file_reads_the_same_however_it_was_saved(read, lines, encoding, line_end, pack):
    content = line_end.join(f"{label}: {text}" for label, text in lines)
    expected = [Turn("question" if label in "Qq" else "answer", text) for label, text in lines]
    assert turns_of(read(pack(content.encode(encoding)))) == expected


GOOD = json.dumps({"turns": [QUESTION]})
JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["turns", "caption", "options", "picture", "question", "answer"]), inner
        )
    ),
    max_leaves=8,
)


@SEEDED
@given(st.binary() | JSON_VALUES.map(json.dumps))
@example(GOOD)
def test_any_file_is_read_or_refused_by_name(read, content):
    try:
        assert turns_of(read(content))
    except ViscorefError as error:
        assert "dialog.txt" in str(error) and content != GOOD


def test_json_brings_options_and_a_picture_beside_the_file(read):
    dialog = read(json.dumps({"turns": ["  is it big"], "image": "a b.png", "options": ["Yes", "no"]}))
    assert dialog.options == ["Yes", "no"]
    assert dialog.picture.parent.name.startswith("mes dialogues") and dialog.picture.name == "a b.png"
    assert turns_of(dialog) == [Turn("question", "  is it big", pictures=(dialog.picture,))]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "has no text"),
        (b"caf\x81 au lait", "save as UTF-8"),
        ('{"turns": ["a",]}', "not valid JSON"),
        ('{"turns": ["a"]}\n{"turns": ["b"]}', "more than one dialog"),
        ('[{"turns": ["a"]}, {"turns": ["b"]}]', "give one dialog"),
        ('{"turns": ["a"], "captoin": "b"}', "rename it to 'caption'"),
        ('{"turns": "is it big"}', "no list of turns"),
        ('{"turns": ["how many", null]}', "not a turn"),
        ('{"turns": ["\\ud83d"]}', "which is not text"),
        ("Q: is it\x00 big", "which is not text"),
        ('{"turns": ["a"], "options": []}', "leave options out"),
        ('{"turns": [{"question": "a", "answer_options": ["b"]}]}', 'move them to "options"'),
        ("Caption: a\nQ: b\nCaption: c", "turn 2 is a caption"),
        pytest.param("Q: " + "x" * 20_001, "more than 20,000 characters", id="long turn"),
        pytest.param("a\n" * (MAX_TURNS + 2), "the limit is 2,000", id="many turns"),
        pytest.param(gzip.compress(b"Q: it\n" + b" " * (5 << 20)), "more than 4 MiB", id="large file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(ViscorefError, match=f"dialog.txt.*{cause}"):
        read(content)


def test_other_tools_keys_are_read_and_a_key_of_the_users_own_is_no_slip(read):
    turns = [{"question": QUESTION, "response": ANSWER}]
    record = {"caption": CAPTION, "turns": turns, "photo": "a.png", "choices": ["no"], "location": "Oslo"}
    dialog = read(json.dumps(record))
    assert (turns_of(dialog)[1:], dialog.picture.name, dialog.options) == (TURNS[1:], "a.png", ["no"])
    assert turns_of(read(json.dumps({"turns": turns, "location": "Oslo"}))) == TURNS[1:]
    with pytest.warns(UserWarning, match="nothing is read from the key 'snapshot'"):
        read(json.dumps({"turns": turns, "snapshot": "a.png"}))


@pytest.mark.parametrize(
    "other",
    [
        {"photo": True},
        {"candidates": 3},
        {"choices": [{"text": "a"}]},
        {"image_path": "/b.png"},
        {"description": "A man"},
    ],
)
def test_a_key_that_cannot_be_read_is_named_and_the_rest_is_read(read, other):
    turns = [{"question": "Which, A: red or B: blue?", "num_choices": 2}]
    with pytest.warns(UserWarning, match=f"nothing is read from the key '{next(iter(other))}'"):
        dialog = read(json.dumps({"turns": turns, "image": "~$a.png"} | other))
    assert (len(dialog.turns), dialog.picture.name, dialog.options) == (1, "~$a.png", None)


def test_a_system_prompt_is_left_out_before_names_but_a_speaker_called_system_is_not(read):
    prompted, speaking = (
        "System: be brief\nAnna: Is he old?\nBo: Yes",
        "System: Hello\nAnna: Is he old?\nSystem: Yes",
    )
    assert turns_of(read(prompted)) == [Turn("question", "Is he old?", "Anna"), Turn("answer", "Yes", "Bo")]
    assert [turn.text for turn in turns_of(read(speaking))] == ["Hello", "Is he old?", "Yes"]


def test_a_string_is_not_taken_for_a_list_of_letters():
    with pytest.raises(ViscorefError, match="turns is not a list"):
        Dialog("is it big")
