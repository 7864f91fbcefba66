"""Whose champion a model is, and for how long."""

import json
import shutil
import sys
from dataclasses import replace

import pytest

from tests.api.workspaces import twin_of
from tests.workspaces import change
from viscoref import ViscorefError
from viscoref.core.files import read_json, write_json
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.paths import Workspace
from viscoref.corpora.records import Dialog, Round
from viscoref.corpora.tables import DIALOGS
from viscoref.pipelines.retraining import contest
from viscoref.pipelines.retraining.commands import retrain, roll_back
from viscoref.pipelines.retraining.deletions import Deletions
from viscoref.pipelines.retraining.drift import measure_drift
from viscoref.pipelines.tracking.locate import workspace_model
from viscoref.pipelines.tracking.registry import Registry

PRIVATE = Dialog("none:1", "", [Round("what is my door code", "it is 884213")])
OTHER = Dialog("none:2", "", [Round("is it raining", "no")])


def ranker_workspace(tiny_run, root):
    workspace = change(twin_of(tiny_run, root).root, run={"coref": []})
    [shard] = (workspace.output("options") / "val").iterdir()
    DIALOGS.write(shard, DIALOGS.read(shard)[:2])
    return workspace


def ingest(workspace, *dialogs, split="train"):
    DIALOGS.write(workspace.output("ingest") / "dialogs" / split / "dialogs-00000.parquet", dialogs)
    write_manifest(workspace.output("ingest"), True, {})


def retrained(workspace, mark):
    """Stands for a DAG that trains another model with the same scores."""
    folder = workspace.output("train_dialog", "main")
    for place in (folder, workspace.data):
        (place / mark).touch()
    write_manifest(folder, True, read_manifest(folder).summary)
    [decision] = retrain(workspace, [sys.executable, "-c", ""])
    return decision


def mark_of_champion(workspace):
    return max(path.name for path in workspace_model(workspace, "dialog").glob("mark-*"))


def set_baseline(monkeypatch, score):
    monkeypatch.setattr(contest, "baseline_score", lambda *_: score)


@pytest.mark.parametrize("stored_format", [1, 2])
def test_a_dialog_is_deleted_if_it_is_gone_or_edited(stored_format, tmp_path):
    workspace = Workspace.at(tmp_path)
    ingest(workspace, PRIVATE, OTHER)
    profile, _ = measure_drift([PRIVATE, OTHER], lambda _: None, None)
    path = workspace.drift_profile("model")
    replace(profile, learnt=Deletions(workspace, "dialog").learnt_by(tmp_path)).write(path)
    if stored_format == 1:
        write_json(path, {"format": 1} | {key: read_json(path)[key] for key in ("dialogs", "counts")})

    def deleted(*dialogs):
        ingest(workspace, *dialogs)
        return Deletions(workspace, "dialog").count("model")

    edited = replace(PRIVATE, rounds=[Round("what is my door code", "it is hidden")])
    assert (deleted(PRIVATE, OTHER), deleted(OTHER), deleted(edited, OTHER)) == (0, 1, 1)
    if stored_format == 2:
        assert not deleted(Dialog("none:3", "", PRIVATE.rounds + OTHER.rounds), OTHER)
    ingest(workspace, PRIVATE, split="val")
    assert not deleted(OTHER)


@pytest.mark.slow
def test_a_champion_that_learnt_from_deleted_dialogs_is_retired(tiny_run, tmp_path, monkeypatch):
    def profiles():
        return json.dumps([read_json(path) for path in (workspace.retraining / "profiles").iterdir()])

    workspace = ranker_workspace(tiny_run, tmp_path / "workspace")
    set_baseline(monkeypatch, 0)
    ingest(workspace, PRIVATE, OTHER)
    assert retrained(workspace, "mark-1").outcome == "promoted" and "884213" in profiles()

    ingest(workspace, OTHER)
    decision = retrained(workspace, "mark-2")
    assert (decision.outcome, decision.evidence["deleted_dialogs"]) == ("promoted", 1)
    assert mark_of_champion(workspace) == "mark-2" and "884213" not in profiles()
    with pytest.raises(ViscorefError, match="learnt from 1 dialog that the data no longer has"):
        roll_back(workspace, None)

    set_baseline(monkeypatch, 101)
    ingest(workspace)
    assert retrained(workspace, "mark-3").is_below_baseline
    assert Registry(workspace, "dialog").champion() is None and "raining" not in profiles()


@pytest.mark.slow
def test_each_workspace_on_a_server_has_its_own_champion(tiny_run, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/server.db")
    set_baseline(monkeypatch, 0)
    first, second, clone = (ranker_workspace(tiny_run, tmp_path / name) for name in ("a", "b", "clone"))
    assert retrained(first, "mark-a").model == "viscoref-dialog-demo"
    shutil.copy(first.root / "viscoref.json", clone.root)
    assert mark_of_champion(clone) == "mark-a"

    # As the releases left it.
    Registry(first, "dialog")._client.delete_registered_model_tag("viscoref-dialog-demo", "workspace")
    (first.root / "viscoref.json").unlink()
    shutil.rmtree(first.root / "outputs")
    assert mark_of_champion(first) == "mark-a"
    assert workspace_model(second, "dialog") == second.output("train_dialog", "main")

    decision = retrained(second, "mark-b")
    assert (decision.model, decision.champion_version) == (f"viscoref-dialog-demo-{second.id}", None)
    assert (mark_of_champion(first), mark_of_champion(second)) == ("mark-a", "mark-b")


@pytest.mark.slow
def test_a_clone_follows_promotions_and_rollbacks_and_its_challenger_has_a_contest(
    tiny_run, tmp_path, monkeypatch
):
    def pull():
        shutil.rmtree(clone.root / "outputs")
        shutil.copytree(author.root / "outputs", clone.root / "outputs")

    author, clone = (ranker_workspace(tiny_run, tmp_path / name) for name in ("author", "clone"))
    set_baseline(monkeypatch, 0)
    retrained(author, "mark-1")
    with monkeypatch.context() as patch:
        patch.setattr(contest, "challenger_wins", lambda *_: True)
        retrained(author, "mark-2")
    pull()
    assert mark_of_champion(clone) == "mark-2" and retrained(clone, "mark-2").outcome == "unchanged"

    roll_back(author, None)
    pull()
    assert mark_of_champion(clone) == "mark-1"
    decision = retrained(clone, "mark-3")
    assert (decision.outcome, decision.evidence["p_value"]) == ("rejected", 1)
    assert mark_of_champion(clone) == "mark-1"
