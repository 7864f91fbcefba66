"""The whole DAG, through DVC, Beam, Ray and MLflow."""

import json
import shutil
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tests.workspaces import change, dvc, viscoref
from viscoref.core.files import folder_digest, read_json
from viscoref.core.manifest import read_manifest
from viscoref.core.provenance import commit_of


@pytest.fixture
def copy(tiny_run, tmp_path):
    """Moved, with neither git nor the MLflow store."""
    ignored = shutil.ignore_patterns(".git", ".viscoref")
    return Path(shutil.copytree(tiny_run.root, tmp_path / "moved", ignore=ignored))


def test_a_second_run_only_says_how_the_first_ended(copy):
    done = viscoref(copy, "run")
    assert "Running stage" not in done.stderr and "up to date" in done.stderr
    assert done.stdout.count("(synthetic)") == 3
    assert "answer frequency" in done.stdout and "Next:" in done.stdout


def test_a_training_setting_outdates_only_its_model_and_the_report(tiny_run, tmp_path):
    root = change(shutil.copytree(tiny_run.root, tmp_path / "copy"), train_dialog={"steps": 2}).root
    assert set(json.loads(dvc(root, "status", "--json").stdout)) == {"train_dialog@main", "report"}


def test_a_failed_stage_leaves_the_earlier_outputs(copy):
    before = folder_digest(change(copy, options={"holdout_dialogs": 100_000}).output(""))
    done = viscoref(copy, "run", "options", status=1)
    assert "lower options.holdout_dialogs" in done.stderr and "Traceback" not in done.stderr
    assert folder_digest(copy / "outputs") == before


def test_dvc_has_the_scores_and_plots_labelled_synthetic(tiny_run, tmp_path):
    metrics = json.loads(dvc(tiny_run.root, "metrics", "show", "--json").stdout)[""]["data"]
    assert len(metrics) == 2 and sum(len(file["data"]) for file in metrics.values()) == 13
    resolved = read_json(tiny_run.evaluation("coref", "main") / "scores.json")["resolved"]
    assert metrics["outputs/report/headlines/coref-main.json"]["data"]["resolved_f1"] == resolved["f1"]
    assert {file["data"]["data"] for file in metrics.values()} == {"synthetic"}
    scores = read_json(tiny_run.evaluation("dialog", "main") / "scores.json")
    assert metrics["outputs/report/headlines/dialog-main.json"]["data"]["ndcg"] == scores["ndcg"]
    plots = json.loads(dvc(tiny_run.root, "plots", "show", "--json", "--out", tmp_path).stdout)
    assert len(plots["data"]) == 9 and not plots.get("errors")


@pytest.mark.parametrize(("task", "score"), [("coref", "pool/f1"), ("dialog", "mrr")])
def test_mlflow_has_each_run(tiny_run, task, score):
    client = MlflowClient(tiny_run.tracking_uri)
    training = read_json(tiny_run.output(f"train_{task}", "main") / "training.json")
    run = client.get_run(training["run_id"])
    assert run.info.status == "FINISHED" and len(run.data.metrics) < 30
    assert (
        run.info.run_name.startswith("main, seed 0, ")
        and f"steps={run.data.params['steps']}" in run.info.run_name
    )
    assert run.data.params["steps"] == str(getattr(tiny_run.settings, f"train_{task}").steps)
    assert run.data.tags["mlflow.source.git.commit"] == commit_of(tiny_run.root)
    assert run.data.tags["input.detect"] == read_manifest(tiny_run.output("detect")).digest
    assert run.data.metrics["dialogs_per_second"] > 0
    history = client.get_metric_history(run.info.run_id, "loss")
    assert sorted((one.step, one.value) for one in history) == [
        (one["step"], one["loss"]) for one in training["curve"]
    ]
    scores = read_json(tiny_run.evaluation(task, "main") / "scores.json")
    assert run.data.metrics[f"score/{score}"] == (scores["mrr"] if task == "dialog" else scores["pool"]["f1"])
    gain = (scores if task == "dialog" else scores["pool"])["picture_gain"]["all"]
    prefix = "score" if task == "dialog" else "score/pool"
    assert run.data.metrics[f"{prefix}/picture_gain/all/difference"] == gain["difference"] != 0
    others = client.search_runs([run.info.experiment_id], "tags.variant != 'main'")
    assert f"score/{score}" in others[0].data.metrics
