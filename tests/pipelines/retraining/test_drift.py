import pytest

from viscoref.corpora.coco import CLASS_IDS
from viscoref.corpora.records import Dialog, Round
from viscoref.pipelines.retraining.drift import Profile, measure_drift

LABELS = {"dog": [CLASS_IDS["dog"]], "bus": [CLASS_IDS["bus"]], "cat": [CLASS_IDS["cat"]]}
OLD = [
    Dialog("dog", "a dog", [Round("is it big", "yes")]),
    Dialog("bus", "a bus", [Round("what is it", "red")]),
]


def test_only_the_new_dialogs_are_compared_with_the_stored_profile(tmp_path):
    profile, drift = measure_drift(OLD, LABELS.get, None)
    assert drift is None
    profile.write(tmp_path / "profile.json")
    new = Dialog("cat", "a cat", [Round("is she big", "yes")])
    _, drift = measure_drift([OLD[0], new], LABELS.get, Profile.read(tmp_path / "profile.json"))
    assert drift == pytest.approx(
        {
            "new_dialogs": 1,
            "removed_dialogs": 1,
            "unseen_words": 25,
            "question_openings": 50,
            "turn_lengths": 0,
            "pronouns": 100,
            "objects": 100,
        }
    )


def test_with_no_new_dialogs_there_is_no_distance():
    _, drift = measure_drift(OLD, LABELS.get, measure_drift(OLD, LABELS.get, None)[0])
    assert drift["new_dialogs"] == 0 and drift["pronouns"] is None and drift["unseen_words"] is None
