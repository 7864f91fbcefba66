import pytest

from tests.corpora import samples
from viscoref.core.errors import InputError
from viscoref.core.rejects import Rejection
from viscoref.corpora.own_dialogs import OwnDialogsFile, open_dialogs
from viscoref.corpora.records import Dialog, Round, string_id
from viscoref.corpora.visdial import MAX_ROUNDS, VisDialFile


@pytest.fixture
def opened(tmp_path):
    return lambda *values: OwnDialogsFile(samples.save_lines(tmp_path / "dialogs.jsonl", values))


def test_turns_become_rounds_spelt_as_visdial_spells_them(opened):
    file = opened(samples.own_dialog())
    rounds = [Round("is it his dog", "yes, it's his."), Round("is the café open")]
    assert list(file.records()) == [Dialog("walk", "a man and his dog", rounds)]
    texts = ["a man and his dog", "is it his dog", "yes, it's his.", "is the café open"]
    assert file.used_strings() == {string_id(text): text for text in texts}


def test_a_dialog_without_a_picture_is_named_by_its_text(opened):
    one, retyped, other = opened(
        {"turns": ["How many?", 2]},
        {"turns": ["how  many", "2"], "caption": None, "picture": " "},
        {"turns": ["How many?", 3]},
    ).records()
    assert one == retyped and one.caption == ""
    assert one.picture.startswith("none:") and one.picture != other.picture


def test_as_long_a_dialog_as_resolve_takes_is_used_in_part_with_a_warning(opened):
    long = ["User: " + "b" * 19_000 + "q" * 1000, "Assistant: " + "a" * 1000 + "b" * 19_000]
    file = opened({"turns": long}, {"turns": ["is it wet", "no"] * 1000}, samples.own_dialog())
    wordy, endless, _ = file.records()
    assert wordy.rounds == [Round("q" * 1000, "a" * 1000)] and len(endless.rounds) == MAX_ROUNDS
    assert "2 dialogs are used in part" in file.warnings()[0]


def test_keys_of_the_users_own_are_passed_over(opened):
    extra = {"id": 4, "source": "chat", "image": "thumbnail.png"}
    plain, annotated = opened(samples.own_dialog(), samples.own_dialog() | extra).records()
    assert plain == annotated


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ({"caption": "a dog"}, "no list of turns"),
        ({"turns": []}, "no text"),
        ({"turns": "is it wet"}, "no list of turns"),
        ({"turns": ["is it wet", " ", "is it dry"]}, "turn 1 has no words"),
        ({"turns": ["is it wet"] * 2001}, "the limit is 2,000"),
        ({"turns": ["is it wet", "a" * 20_001]}, "more than 20,000 characters"),
        ({"turns": ["is it wet"], "image": "dog.jpg", "Image": "cat.jpg"}, "picture is given twice"),
        ({"turns": ["is it wet"], "image": "data:image/png;base64,AAA"}, "not whole base64"),
        ({"turns": ["is it wet"], "Captions": "a dog"}, "'Captions'; rename it to 'caption'"),
        ("is it wet", "no list of turns"),
    ],
)
def test_a_bad_dialog_is_rejected_with_its_line_and_cause(value, reason, opened):
    file = opened(samples.own_dialog(), value, samples.own_dialog())
    before, rejection, after = file.records()
    assert rejection.place == "line 2" and reason in rejection.reason
    assert before == after and len(file.used_strings()) == 4


@pytest.mark.parametrize(
    "written",
    [
        {"turns": ["Caption: A dog.", "Q: Is it wet?", "A: No"], "picture": "dog.jpg"},
        {"turns": ["A dog.", "Is it wet?", "No"], "picture": "dog.jpg"},
        {"caption": "A dog.", "turns": ["System: Be brief", "User: Is it wet?", "AI: No"], "img": "dog.jpg"},
        {"caption": "A dog.", "turns": ["User: Is it wet?", "Assistant: No"], "photo": "dog.jpg"},
        {"caption": "A dog.", "turns": ["Q: Is it wet? A: No"], "image_path": "dog.jpg", "location": "Oslo"},
        {"caption": "A dog.", "dialog": [{"question": "Is it wet?", "response": "No"}], "image": "dog.jpg"},
    ],
)
def test_labels_and_other_tools_keys_are_read_as_resolve_reads_them(opened, written):
    file = opened(written)
    assert list(file.records()) == [Dialog("dog", "a dog.", [Round("is it wet", "no")])]
    assert file.warnings() == []


def test_a_key_that_looks_like_data_and_is_not_read_is_named(opened):
    file = opened({"turns": [{"question": "Is it wet?", "said": "No"}], "snapshot": "dog.jpg"})
    list(file.records())
    assert "nothing is read from the key 'said', 'snapshot'" in file.warnings()[0]


def test_one_per_picture_rejects_the_second(opened):
    records = opened(samples.own_dialog(), samples.own_dialog()).records(one_per_picture=True)
    assert list(records)[1] == Rejection("line 2", "picture walk occurs twice")


def test_an_empty_list_is_refused(opened):
    with pytest.raises(InputError, match="has no dialogs"):
        list(opened([]).records())


@pytest.mark.parametrize(
    ("name", "text", "reader"),
    [
        ("chats.txt", samples.as_lines([{"data": {"by": "me"}} | samples.own_dialog()]), OwnDialogsFile),
        ("chats.json", samples.as_lines([[samples.own_dialog()]]), OwnDialogsFile),
        ("chats.JSONL", "broken\n" + samples.as_lines([samples.own_dialog()]), OwnDialogsFile),
        ("dialogs.jsonl", samples.as_lines([samples.visdial()]), VisDialFile),
    ],
    ids=["lines", "array", "broken", "visdial"],
)
def test_the_reader_is_chosen_by_content_and_then_by_suffix(name, text, reader, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert type(open_dialogs(tmp_path / name)) is reader
