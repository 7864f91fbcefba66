"""The seeds stage, around the real stages of a model. A rule stands in for a network, to spare Ray."""

import pytest

from tests.api.workspaces import twin_of
from tests.workspaces import change, folder_workspace
from viscoref.core.files import folder_digest, read_json, write_json
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.pipelines.evaluation.results import results
from viscoref.pipelines.evaluation.seeds import replicates_of
from viscoref.pipelines.tracking.runs import Tracker
from viscoref.stages import seeds
from viscoref.stages._publishing import publishing
from viscoref.workspace.cleaning import clear_work
from viscoref.workspace.stages import run_stage

RULE = "nearest_agreeing"


def rewrite(folder, name, value):
    """As if the stage that made this folder had run again, with another result."""
    write_json(folder / name, value)
    write_manifest(folder, True, read_manifest(folder).summary)


def run_seeds(root, count, stop_at=None, **listed):
    """Gives the steps that it took."""
    steps = []

    def watched(workspace, stage, variant):
        if (stage, workspace.seed) == stop_at:
            raise KeyboardInterrupt
        steps.append((stage, workspace.seed))
        run_stage(workspace, stage, variant)

    seeds.run(change(root, run={"seeds": count, "coref": [RULE]} | listed), watched)
    return steps


def test_each_seed_is_made_once_and_again_only_when_the_first_changes(tiny_run, tmp_path):
    root = twin_of(tiny_run, tmp_path / "twin").root
    workspace = change(root, run={"dialog": []}, evaluate_coref={"protocols": ["caption"]})
    for path in workspace.output("ingest").glob("coref/*/*.parquet"):
        COREF_DIALOGS.write(path, list(COREF_DIALOGS.read(path))[:4])
    for stage in ("train_coref", "evaluate_coref"):
        run_stage(workspace, stage, RULE)
    assert run_seeds(root, 2) == []  # it isn't trained
    model, scores = workspace.output("train_coref", RULE), workspace.evaluation("coref", RULE)
    rewrite(scores, "loss.json", [{"step": 1, "loss": 1}])
    before = folder_digest(model), folder_digest(scores)

    with pytest.raises(KeyboardInterrupt):
        run_seeds(root, 2, stop_at=("evaluate_coref", 1))
    assert list(clear_work(workspace, everything=False)) == []
    assert run_seeds(root, 2) == [("evaluate_coref", 1)]
    assert run_seeds(root, 1, coref=[]) == []
    assert run_seeds(root, 3) == [("train_coref", 2), ("evaluate_coref", 2)]
    assert (folder_digest(model), folder_digest(scores)) == before
    assert read_json(root / f"outputs/seeds/seed-2/train_coref/{RULE}/training.json")["variant"] == RULE
    assert grouped(workspace) == ("3", [f"{RULE}, seed {seed} (synthetic)" for seed in range(3)])
    assert run_seeds(root, 2) == []
    assert grouped(workspace) == ("2", [f"{RULE}, seed {seed} (synthetic)" for seed in range(2)])

    assert results(change(root), "coref")[0].seeds == 2
    rewrite(scores, "loss.json", [{"step": 1, "loss": 2}])
    assert results(change(root), "coref")[0].seeds == 1
    assert run_seeds(root, 2) == [("evaluate_coref", 1)]
    rewrite(model, "other.json", 0)
    assert run_seeds(root, 2) == [("train_coref", 1), ("evaluate_coref", 1)]
    assert not list(workspace.work.glob("[!.]*"))


def grouped(workspace):
    tracker = Tracker(workspace)
    runs = tracker.client.search_runs([tracker.experiments()["coref"]])
    (parent,) = (run for run in runs if "seeds" in run.data.tags)
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    assert parent.data.metrics["score/caption/f1"] == pytest.approx(
        children[0].data.metrics["score/caption/f1"]
    )
    assert parent.data.metrics["score/caption/f1_sd"] == 0
    return parent.data.tags["seeds"], sorted(run.info.run_name for run in children)


def test_seeds_count_up_from_the_variants_and_clean_keeps_their_unfinished_work(tmp_path):
    workspace = folder_workspace(tmp_path, run={"seeds": 3}, train_dialog={"seed": 7})
    second, third = replicates_of(workspace, "dialog", "c1")
    assert (second.training.seed, third.training.seed, third.training.sentence_embedding) == (8, 9, False)
    with (
        pytest.raises(KeyboardInterrupt),
        publishing("viscoref.stages.seeds", third, third.model, third.training, ()),
    ):
        raise KeyboardInterrupt
    assert list(clear_work(workspace, everything=False)) == []
    assert len(list(clear_work(change(tmp_path, run={"seeds": 2}), everything=False))) == 1
