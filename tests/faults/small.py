"""The smallest workspace that takes every path of the DAG, and comparing two runs of it."""

import fnmatch
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from ruamel.yaml import YAML
from safetensors.torch import load_file

from tests.models.tiny import SETTINGS, save_tiny_bert, save_tiny_detector, save_tiny_picture_encoder
from tests.workspaces import change
from viscoref.core.errors import ResourceError
from viscoref.core.files import read_json, remove
from viscoref.core.manifest import read_manifest
from viscoref.demo.corpus import write_demo_corpus
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.tracking.runs import Tracker, flat
from viscoref.workspace.creating import create_workspace

TABLES = ("acquire", "ingest", "analyse", "select", "options", "detect")
STEPS = 40
# In points.
SCORE_TOLERANCE = 0.1


def small_workspace(root, data):
    """Its data lies outside it and its models within it, so a cluster has to be sent both.

    Its resolver is a rule: both models train by one loop, and each start of it costs a minute.
    """
    sizes = {"train_pictures": 240, "evaluation_pictures": 4, "ranking_dialogs": 240, "coref_dialogs": 100}
    write_demo_corpus(data, SETTINGS.acquire.demo.model_copy(update=sizes))
    with zipfile.ZipFile(data / "pictures.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for picture in sorted((data / "images").iterdir())[::2]:
            archive.write(picture, picture.name)
            picture.unlink()
    create_workspace(root, "demo", data)
    save_tiny_bert(root / "tiny" / "bert")
    save_tiny_detector(root / "tiny" / "detector", "conditional_detr")
    save_tiny_picture_encoder(root / "tiny" / "siglip")
    training = {"encoder": "tiny/bert", "layers": None, "steps": STEPS, "validate_every": STEPS // 4}
    training |= {"batch_size": 2, "dropout": 0.1, "precision": "float32"}
    return change(
        root,
        variants={"coref": {"main": {"system": "nearest_agreeing"}}},
        options={"holdout_dialogs": 2},
        detect={"model": "tiny/detector", "short_side": 64, "picture_encoder": "tiny/siglip"},
        train_coref=training | {"protocols": ["caption"]},
        train_dialog=training
        | {"max_positions": 128, "options_per_round": 2, "matcher_epochs": 1, "matcher_picture_epochs": 1},
        evaluate_coref={"protocols": ["caption"]},
    )


def forget(workspace, *stages):
    """As if these had never run here."""
    lock = YAML().load(workspace.root / "dvc.lock")
    for stage in stages:
        for output in lock["stages"].pop(stage)["outs"]:
            remove(workspace.root / output["path"])
    YAML().dump(lock, workspace.root / "dvc.lock")


def assert_same_tables(workspace, reference, stages=TABLES):
    """A manifest has the counts, and a digest of every byte."""
    for stage in stages:
        assert read_manifest(workspace.output(stage)) == read_manifest(reference.output(stage)), stage


def assert_same_training(workspace, reference, first_point):
    """The kept weights, and the losses up to the last step, in one MLflow run.

    A point has its step's speed, so `first_point` from before a fault shows that training didn't start again.
    """
    ours, theirs = (one.output("train_dialog", "main") for one in (workspace, reference))
    torch.testing.assert_close(*(load_file(one / "weights.safetensors") for one in (ours, theirs)))
    record, expected = (read_json(one / "training.json") for one in (ours, theirs))
    losses = [point["loss"] for point in expected["curve"]]
    assert len(losses) == STEPS and [point["loss"] for point in record["curve"]] == pytest.approx(losses)
    assert record["curve"][0] == first_point
    client = Tracker(workspace).client
    history = sorted(client.get_metric_history(record["run_id"], "loss"), key=lambda one: one.step)
    assert [one.value for one in history] == pytest.approx(losses)
    assert [run.info.status for run in runs_of(workspace, "dialog")] == ["FINISHED"]


def assert_same_scores(workspace, reference):
    for name in ("coref-main", "dialog-main", "baselines"):
        ours, theirs = (
            flat(read_json(one.output("evaluate", name) / "scores.json")) for one in (workspace, reference)
        )
        assert ours == pytest.approx(theirs, abs=SCORE_TOLERANCE), name


def runs_of(workspace, task):
    tracker = Tracker(workspace)
    return tracker.client.search_runs([tracker.experiments()[task]], "tags.variant = 'main'")


def first_point(place, task):
    """Of the curve under this folder or S3 prefix, once there is a checkpoint to go on from."""
    storage = Storage.at(place)
    with suppress(ResourceError):  # a folder may go while it is listed
        # Ray writes this list once a checkpoint is whole.
        written = [name for name, size in storage.sizes().items() if size]
        for name in fnmatch.filter(written, f"*train_{task}-*/checkpoint_manager_snapshot.json"):
            if curve := (storage / str(Path(name).parents[1] / "curve.json")).read():
                return json.loads(curve)[0]
    return None
