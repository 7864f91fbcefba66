import json

import pytest

from tests.corpora import samples
from viscoref.core.errors import InputError
from viscoref.corpora.predictions import (
    CorefPrediction,
    check_submittable,
    read_coref_predictions,
    read_ranks,
    write_coref_predictions,
    write_ranks,
)
from viscoref.corpora.records import Dialog, Round


def test_clusters_are_written_one_dialog_a_line(tmp_path):
    predictions = [CorefPrediction(**samples.coref_prediction(key), pronoun_types=[(7, 0)]) for key in "ab"]
    write_coref_predictions(tmp_path / "out", predictions)
    assert read_coref_predictions(tmp_path / "out") == predictions
    first_line = (tmp_path / "out").read_text().splitlines()[0]
    assert json.loads(first_line) == samples.coref_prediction("a") | {"pronoun_types": [[7, 0]]}


def test_ranks_are_written_as_evalai_takes_them(tmp_path):
    write_ranks(tmp_path / "out", read_ranks(samples.save_json(tmp_path / "in", samples.ranks())))
    assert json.loads((tmp_path / "out").read_text()) == samples.ranks()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ranks": list(range(100))}, "each number from 1 to 100 once"),
        ({"ranks": [1] * 100}, "each number from 1 to 100 once"),
        ({"round_id": 0}, "round_id"),
        ({"image_id": "7"}, "round 1 of image_id 7 occurs twice"),
    ],
)
def test_one_bad_round_refuses_the_submission(change, cause, tmp_path):
    *good, last = samples.ranks()
    with pytest.raises(InputError, match=f"record 3: .*{cause}"):
        read_ranks(samples.save_json(tmp_path / "ranks.json", [*good, last | change]))


def test_a_submission_has_every_round_or_each_last_one(tmp_path):
    bare, full = Round("a", "b"), Round("a", "b", list(range(100)))
    val, test = (Dialog(name, "", [first, full]) for name, first in (("1", full), ("2", bare)))
    check_submittable([val, val], tmp_path)
    check_submittable([test, test], tmp_path)
    with pytest.raises(InputError, match="round 1 of image_id 2 has no answer_options"):
        check_submittable([val, test], tmp_path)
    with pytest.raises(InputError, match="round 2 of image_id 3"):
        check_submittable([test, Dialog("3", "", [bare, bare])], tmp_path)
