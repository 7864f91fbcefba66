"""`score --intervals` and `score --against`, for each kind of score."""

from functools import partial
from pathlib import Path

import pytest

from tests.cli.running import run_command
from tests.cli.test_boxes import prediction
from tests.corpora import samples
from tests.corpora.samples import save_json, save_lines

BOX = (1, 1, 1, [[10, 20, 110, 70]])
DIALOGS = range(40)


def files(command):
    """A gold file, and for each dialog a right and a wrong prediction."""
    if command == "boxes":
        gold = save_lines(Path("gold"), map(samples.boxed_vd_ref, DIALOGS))
        return gold, lambda number, is_right: prediction(number, *[BOX] * is_right)
    if command == "ranks":
        visdial = samples.visdial()
        visdial["data"]["dialogs"] = [visdial["data"]["dialogs"][1] | {"image_id": one} for one in DIALOGS]
        ranks = {True: [2, 3, 4, 5, 6, 1, *range(7, 101)], False: list(range(1, 101))}
        return save_json(Path("gold"), visdial), lambda number, is_right: (
            {"image_id": number, "round_id": 1, "ranks": ranks[is_right]}
        )
    gold = save_lines(Path("gold"), [samples.vispro(str(one)) for one in DIALOGS])
    return gold, lambda number, is_right: (
        {"doc_key": number, "predicted_clusters": [[[3, 4] if is_right else [0, 1], [7, 7]]]}
    )


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        ("coref", ["overall", "f1"]),
        ("clusters", ["muc", "f1"]),
        ("ranks", ["r_at_1"]),
        ("boxes", ["pronouns", "accuracy"]),
    ],
)
def test_a_paired_difference_is_surer_than_either_score(capsys, monkeypatch, tmp_path, command, keys):
    monkeypatch.chdir(tmp_path)
    gold, record = files(command)
    ours = save_lines(Path("ours"), [record(one, one < 26) for one in DIALOGS])
    theirs = save_lines(Path("theirs"), [record(one, one < 20) for one in reversed(DIALOGS)])
    score = partial(run_command, capsys, "score", command, gold)

    def at(values):
        for key in keys:
            values = values[key]
        return values

    found = score(ours, "--against", theirs, "--json").json
    intervals, against, differences = (found.pop(key) for key in ("intervals", "against", "differences"))
    assert found == score(ours, "--json").json and (at(found), at(against)) == pytest.approx((65, 50))
    # The binomial's quantiles for 26 and for 6 of 40. Resampled apart, the difference would reach below 0.
    assert at(intervals) == pytest.approx({"low": 50, "high": 80}, abs=2.6)
    assert at(differences) == pytest.approx({"difference": 15, "low": 5, "high": 27.5}, abs=2.6)
    assert any({"65.00", "50.00", "+15.00"} <= set(row) for row in score(ours, "--against", theirs).rows)
    short = save_lines(Path("short"), [record(0, True)])
    assert "short against gold" in score(ours, "--against", short).error


def test_every_ranking_score_lies_in_its_interval(capsys, shared):
    arguments = [shared / "data/visdial_1.0_val.json", shared / "checks/val_ranks.json", "--intervals"]
    arguments += ["--dense", shared / "data/visdial_1.0_val_dense_annotations.json", "--json"]
    scores = run_command(capsys, "score", "ranks", *arguments).json
    intervals = scores.pop("intervals")
    assert intervals.keys() == scores.keys()
    for name, value in scores.items():
        assert 0.7 * value < intervals[name]["low"] < value < intervals[name]["high"] < 1.3 * value
