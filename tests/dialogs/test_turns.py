"""A user's dialog gives each model the same input in training as in prediction."""

import pytest

from tests.corpora import samples
from viscoref import read_dialog
from viscoref.corpora.from_turns import ranker_dialog
from viscoref.corpora.own_dialogs import OwnDialogsFile
from viscoref.dialogs.dialog import turns_of
from viscoref.models.coref.inputs import lower
from viscoref.pipelines.data.coref_data import sample_outside
from viscoref.resolving.links import DialogInput
from viscoref.resolving.passages import passages


def both_readings(tmp_path, record):
    path = samples.save_lines(tmp_path / "dialogs.jsonl", [record])
    (for_training,) = OwnDialogsFile(path).records()
    return for_training, turns_of(read_dialog(path))


@pytest.mark.parametrize(
    "record",
    [
        {
            "caption": "A man!",
            "turns": ["Is he old??", "yes!", "Is it 5 p.m. ? ", "It isn\u2019t...", "Why", "ok?"],
        },
        {"turns": ["Caption: A dog.", "Q: Is it wet?", "A: No", "Q: Is it old?"]},
    ],
)
def test_training_and_prediction_read_alike(tmp_path, record):
    for_training, turns = both_readings(tmp_path, record)
    assert ranker_dialog(turns, for_training.picture) == for_training
    (learnt,), (passage,) = sample_outside(set(), [for_training], 1, 0), passages(DialogInput(turns))
    assert (lower(passage.dialog.words), passage.dialog.speakers) == (lower(learnt.words), learnt.speakers)


def test_turns_end_as_those_of_vispro_do(tmp_path):
    (passage,) = passages(
        DialogInput(both_readings(tmp_path, {"turns": ["is it", "yes!", "and he?", "no."]})[1])
    )
    assert " ".join(passage.dialog.words) == "is it ? yes ! . and he ? no ."


def test_unlabelled_training_turns_alternate_whatever_they_say(tmp_path):
    for_training, _ = both_readings(tmp_path, {"turns": ["the weather", "what a day", "any people", "no"]})
    assert [(one.question, one.answer) for one in for_training.rounds] == [
        ("the weather", "what a day"),
        ("any people", "no"),
    ]


@pytest.mark.parametrize(
    ("written", "read"), [("a 50:50 mix", "a 50:50 mix"), ("A 10:30 train", "a 10:30 train"), ("A 1: 3", "3")]
)
def test_a_time_or_a_ratio_is_not_a_label(tmp_path, written, read):
    for_training, _ = both_readings(tmp_path, {"turns": ["what is it", written]})
    assert for_training.rounds[0].answer == read
