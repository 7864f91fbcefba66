import json

import pytest

from tests.formats import samples
from viscoref._errors import InputError
from viscoref._formats.predictions import (
    CorefPrediction,
    RankedRound,
    check_submission,
    read_coref_predictions,
    read_ranks,
    write_coref_predictions,
    write_ranks,
)
from viscoref._formats.records import Dialog, Round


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


def test_a_submission_has_every_round_or_each_last_one():
    dialogs = [Dialog(picture, "", [Round("a", "b"), Round("c")]) for picture in "12"]
    every = [RankedRound(picture, number, list(range(1, 101))) for picture in "12" for number in (1, 2)]
    check_submission(dialogs, every)
    check_submission(dialogs, every[1::2])
    with pytest.raises(InputError, match="round 1 of image_id 2 has no answer_options"):
        check_submission(dialogs, [*every[:2], every[3]])
    with pytest.raises(InputError, match="round 2 of image_id 2 needs 100"):
        check_submission(dialogs, [every[1], RankedRound("2", 2, [1] * 100)])
