from functools import partial
from pathlib import Path

import pytest

from tests.cli.running import run_command
from tests.corpora import samples


@pytest.fixture
def score(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    samples.save_json(Path("vispro"), samples.vispro())
    samples.save_json(Path("visdial"), samples.visdial())
    samples.save_json(Path("ranks"), samples.ranks())
    return partial(run_command, capsys, "score")


def test_coref_gives_the_authors_scores_on_the_real_file(score, shared):
    files = shared / "data/test.vispro.1.1.jsonlines", shared / "checks/coref_predictions.jsonlines"
    scores = score("coref", *files, "--json").json
    assert list(scores) == ["overall", "discussed", "not_discussed", "strict"]
    for group in scores.values():
        assert list(group) == ["precision", "recall", "f1", "correct", "predicted", "gold"]
    found = {
        name: (group["correct"], group["predicted"], group["gold"], round(group["f1"], 2))
        for name, group in scores.items()
    }
    assert found["discussed"] == (1326, 1655, 2012, 72.32)
    assert found["not_discussed"] == (120, 175, 191, 65.57)
    assert found["overall"] == (1446, 1830, 2203, 71.71)


def test_ranks_gives_the_starter_codes_scores_on_the_real_file(score, shared):
    files = shared / "data/visdial_1.0_val.json", shared / "checks/val_ranks.json"
    result = score(
        "ranks", *files, "--dense", shared / "data/visdial_1.0_val_dense_annotations.json", "--json"
    )
    assert {name: round(value, 3) for name, value in result.json.items()} == {
        "mrr": 44.477,
        "r_at_1": 30.364,
        "r_at_5": 61.727,
        "r_at_10": 73.818,
        "mean_rank": 9.132,
        "ndcg": 19.402,
    }
    assert result.err == ""


def test_the_coref_table_has_type_accuracy_only_if_types_were_predicted(score):
    samples.save_json(Path("clusters"), samples.coref_prediction())
    result = score("coref", "vispro", "clusters")
    assert ["Overall", "100.00", "100.00", "100.00", "1", "1", "1"] in result.rows
    assert "Type accuracy" not in result.out
    samples.save_json(Path("clusters"), samples.coref_prediction() | {"pronoun_types": [[7, 0], [19, 0]]})
    assert "Type accuracy: 50.00" in score("coref", "vispro", "clusters").out


def test_without_dense_labels_ndcg_is_null(score):
    scores = score("ranks", "visdial", "ranks", "--json").json
    assert (scores["mrr"], scores["ndcg"]) == (pytest.approx(100 * (1 / 4 + 1 / 5 + 1 / 6) / 3), None)
    assert ["20.56", "0.00", "66.67", "100.00", "5.00", "needs", "--dense"] in score(
        "ranks", "visdial", "ranks"
    ).rows


def test_dense_labels_of_other_dialogs_are_counted_or_refused(score):
    foreign, own = samples.relevance()[0] | {"image_id": 99}, samples.relevance()[1]
    samples.save_json(Path("dense"), [foreign, own])
    result = score("ranks", "visdial", "ranks", "--dense", "dense", "--json")
    assert result.json["ndcg"] == 100 and "leaves out 1 of the 2 rounds" in result.err
    samples.save_json(Path("dense"), [foreign])
    assert "dense marks no relevant option" in score("ranks", "visdial", "ranks", "--dense", "dense").error


def test_files_that_do_not_belong_together_are_both_named(score):
    samples.save_json(Path("clusters"), samples.coref_prediction("other"))
    samples.save_json(Path("ranks"), samples.ranks()[:2])
    assert "clusters against vispro: " in score("coref", "vispro", "clusters", "--json").error
    assert "ranks against visdial: round 1 of image_id 8" in score("ranks", "visdial", "ranks").error


def test_a_bad_gold_record_is_never_dropped(score):
    samples.save_lines(Path("vispro"), [samples.vispro(), {"doc_key": "2"}])
    samples.save_json(Path("clusters"), samples.coref_prediction())
    assert "vispro, line 2: sentences" in score("coref", "vispro", "clusters").error
