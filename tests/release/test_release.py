"""Today's code opens all that the first release stored."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rounding import rounded
from tests.workspaces import change, viscoref
from viscoref.core.files import folder_digest, read_json
from viscoref.core.paths import Workspace

pytestmark = pytest.mark.slow


def roughly(value):
    return rounded(value, within=1e-5)


def as_released(value):
    """Without the keys that were added later, or the wording of rewrites, whose mistakes are corrected."""
    if isinstance(value, dict):
        kept = {
            key: as_released(inner) for key, inner in value.items() if key not in ("objects", "unchanged")
        }
        return kept | ({"rewritten": len(kept["rewritten"])} if "rewritten" in kept else {})
    return [as_released(inner) for inner in value] if isinstance(value, list) else value


def assert_same_results(workspace, *parts):
    command = [sys.executable, "-P", Path(__file__).with_name("use_models.py")]
    ours = json.loads(subprocess.run(command, cwd=workspace.root, stdout=subprocess.PIPE, check=True).stdout)
    theirs = read_json(workspace.root.with_name("results.json"))
    assert any(pronoun["antecedents"] for pronoun in theirs["champions"][0]["pronouns"])
    for part in parts:
        assert as_released(ours[part]) == roughly(as_released(theirs[part])), part


def test_its_models_give_the_same_resolutions_and_rankings(released):
    assert_same_results(released, "champions", "folders", "served")


def test_its_features_and_models_give_the_same_predictions(released, tmp_path):
    demo = released.output("acquire") / "demo"
    viscoref(released.root, "predict", "ranks", demo / "visdial_1.0_val.json", "--out", tmp_path / "ranks")
    assert read_json(tmp_path / "ranks") == read_json(
        released.evaluation("dialog", "main") / "details/ranks.json"
    )
    viscoref(
        released.root, "predict", "coref", demo / "test.vispro.1.1.jsonlines", "--out", tmp_path / "links"
    )
    expected = released.evaluation("coref", "main") / "details" / "pool.jsonlines"
    assert (tmp_path / "links").read_text() == expected.read_text()


def test_a_run_reruns_nothing(released):
    before, done = folder_digest(released.output("")), viscoref(released.root, "run")
    assert "Running stage" not in done.stderr and "Answer ranking" in done.stdout
    assert folder_digest(released.output("")) == before


def test_its_survey_answers_give_the_same_labels(released, tmp_path):
    assert (
        json.loads(viscoref(released.root, "adjudicate", "--out", tmp_path, "--json").stdout)["dialogs"] == 6
    )
    assert folder_digest(tmp_path) == folder_digest(released.root.with_name("labels"))


def test_a_moved_workspace_keeps_its_champions(released):
    moved = released.root.rename(released.root.with_name("moved"))
    try:
        assert_same_results(Workspace.at(moved), "champions")
    finally:
        moved.rename(released.root)


def test_a_retraining_on_its_shards_replaces_its_champion_and_a_rollback_restores_it(released):
    # A pretrained encoder, so that the challenger wins by far more than luck in training could change.
    better = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "layers": 1, "options_per_round": 12}
    change(released.root, train_dialog=better | {"steps": 150, "learning_rate": 5e-4})
    done = viscoref(released.root, "retrain", "--json")
    resolver, ranker = json.loads(done.stdout)["decisions"]
    assert "Stage 'detect' didn't change" in done.stderr
    assert (resolver["outcome"], ranker["outcome"], ranker["champion_version"]) == (
        "unchanged",
        "promoted",
        1,
    )
    assert ranker["drift"]["new_dialogs"] == 0
    assert "version 1 is champion again" in viscoref(released.root, "rollback").stdout
    assert_same_results(released, "champions", "served")
