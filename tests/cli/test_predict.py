import json

import pytest

from tests.cli.running import run_command
from tests.corpora.samples import save_lines
from viscoref.core.files import read_json
from viscoref.corpora.predictions import read_coref_predictions, read_ranks


@pytest.fixture
def data(tiny_run, monkeypatch):
    monkeypatch.chdir(tiny_run.root)
    return tiny_run.output("acquire") / "demo"


def test_unlabelled_dialogs_score_as_in_the_dag(tiny_run, data, tmp_path, capsys):
    gold, out = data / "test.vispro.1.1.jsonlines", tmp_path / "out.jsonl"
    records = [json.loads(line) for line in gold.read_text().splitlines()]
    bare = [
        {key: value for key, value in one.items() if key not in ("pronoun_info", "clusters")}
        for one in records
    ]
    done = run_command(capsys, "predict", "coref", save_lines(tmp_path / "bare.jsonl", bare), "--out", out)
    assert "synthetic" in done.out
    assert len(read_coref_predictions(out)) == len(records)
    scores = run_command(capsys, "score", "coref", gold, out, "--json").json
    assert scores == read_json(tiny_run.evaluation("coref", "main") / "details" / "pool-links.json")


def test_val_ranks_are_those_of_the_dag(tiny_run, data, tmp_path, capsys):
    val = read_json(data / "visdial_1.0_val.json")
    del val["data"]["dialogs"][3:]
    run_command(
        capsys, "predict", "ranks", save_lines(tmp_path / "val.json", [val]), "--out", tmp_path / "out"
    )
    assert (
        read_ranks(tmp_path / "out")
        == read_ranks(tiny_run.evaluation("dialog", "main") / "details" / "ranks.json")[:30]
    )


def test_pictures_from_a_folder_need_no_workspace(tiny_run, data, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    val = read_json(data / "visdial_1.0_val.json")
    del val["data"]["dialogs"][2:]
    arguments = ["predict", "ranks", save_lines(tmp_path / "val.json", [val])]
    arguments += ["--model", tiny_run.output("train_dialog", "main")]
    with_pictures = run_command(capsys, *arguments, "--out", "seen", "--pictures", data)
    assert "only the text is read" not in with_pictures.err
    assert "no picture of these" in run_command(capsys, *arguments, "--out", "x", "--pictures", ".").error
    run_command(capsys, *arguments, "--out", "unseen")
    in_dag = read_ranks(tiny_run.evaluation("dialog", "main") / "details" / "ranks.json")[:20]

    def distance(name):
        pairs = zip(read_ranks(tmp_path / name), in_dag, strict=True)
        return sum(a != b for ours, theirs in pairs for a, b in zip(ours.ranks, theirs.ranks, strict=True))

    # Another number of threads may round the features differently, and swap two options that nearly tie.
    assert 10 * distance("seen") < distance("unseen")


def test_a_test_submission_has_each_dialogs_last_round(tiny_run, data, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test, model = data / "visdial_1.0_test.json", tiny_run.output("train_dialog", "main")
    assert "--model" in run_command(capsys, "predict", "ranks", test, "--out", "out").error
    done = run_command(capsys, "predict", "ranks", test, "--out", "out", "--model", model)
    assert "only the text is read" in done.err
    expected = [(one["image_id"], len(one["dialog"])) for one in read_json(test)["data"]["dialogs"]]
    assert [(one["image_id"], one["round_id"]) for one in read_json(tmp_path / "out")] == expected


def test_refusals(data, tmp_path, capsys):
    file = read_json(data / "visdial_1.0_train.json")
    del file["data"]["dialogs"][1:]
    train = save_lines(tmp_path / "train.json", [file])
    assert (
        "no answer_options" in run_command(capsys, "predict", "ranks", train, "--out", tmp_path / "a").error
    )
    assert "the input itself" in run_command(capsys, "predict", "ranks", train, "--out", train).error
