import json
import time
from collections import Counter
from functools import cached_property

import pytest

from tests.faults.servers import free_ports, mlflow_server
from tests.tiny_run import CORPUS, tiny_params
from tests.workspaces import change, run_stages, viscoref
from viscoref.core.files import folder_digest
from viscoref.core.rehearsing import TIMINGS_VARIABLE, Timing
from viscoref.pipelines.rehearsal.projecting import Cost, amounts, project
from viscoref.pipelines.rehearsal.sampling import cut_to_sample, tolerated_share
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.steps import ThisProcess, run_step
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.tracking.runs import Tracker
from viscoref.workspace.creating import create_workspace


def test_only_the_timed_parts_grow_each_by_its_own_amount():
    timings = [Timing("steps", 10), Timing("shards", 2), Timing("words", 3, max_growth=2)]
    found = project("stage", Cost(45, 7, 100), timings, {"": 10, "steps": 12}, {"": 50, "steps": 1200})
    assert found.cost == Cost(30 + 1000 + 10 + 6, 7, 500)


@pytest.mark.parametrize(
    ("limit", "whole", "bad_of_64"), [(0.01, 64, 0), (0.01, 350, 3), (0.01, 133_351, 16), (0, 133_351, 0)]
)
def test_a_sample_may_have_the_bad_pictures_that_the_whole_run_may_up_to_a_quarter(limit, whole, bad_of_64):
    assert int(64 * tolerated_share(limit, whole, 64)) == bad_of_64


def test_loading_a_model_is_not_taken_for_the_cost_of_a_shard(tmp_path, monkeypatch):
    class Step:
        @cached_property
        def model(self):
            time.sleep(1)

        def __call__(self, shard, output):
            time.sleep(self.model or 0.05)
            return Counter(items=shard)

    monkeypatch.setenv(TIMINGS_VARIABLE, str(notes := tmp_path / "notes"))
    shards = {"ranks-0000000": 1, "ranks-0000016": 2}
    counts = run_step(
        Step(), shards, FinishedShards(Storage.at(tmp_path / "shards")), ThisProcess(), tmp_path
    )
    seconds = {one["part"]: one["seconds"] for one in map(json.loads, notes.read_text().splitlines())}
    assert counts == {"items": 3} and 0.1 <= seconds["ranks"] < 1


def test_the_sample_has_every_string_and_picture_that_its_dialogs_need(tmp_path):
    create_workspace(tmp_path, "demo", None)
    workspace = change(
        tmp_path, acquire={"demo": CORPUS | {"ranking_dialogs": 300}}, options={"holdout_dialogs": 2}
    )
    run_stages(workspace, "acquire", "ingest")
    whole = amounts(workspace, is_sample=False)
    cut_to_sample(workspace, size=1, least_pictures=0)
    sample = amounts(workspace, is_sample=True)
    for stage in ("analyse", "select", "detect", "evaluate_dialog@main"):
        assert 0 < sample[stage][""] < whole[stage][""], stage
    assert sample["evaluate_dialog@main"]["unseen"] == sample["evaluate_dialog@main"][""]
    assert run_stages(workspace, "analyse", "select")["dialogs"] == sample["select"][""]
    assert run_stages(workspace, "options")["val"] == sample["options"]["val"]


@pytest.mark.parametrize(
    ("variables", "detector", "cause"),
    [
        ({"VISCOREF_STORAGE": "params.yaml/storage"}, None, "params.yaml/storage"),
        ({"MLFLOW_TRACKING_URI": "http://127.0.0.1:{port}"}, None, "check MLFLOW_TRACKING_URI"),
        ({}, "./absent", "./absent is neither a folder"),
    ],
)
def test_what_is_missing_stops_it_before_any_stage(tmp_path, monkeypatch, variables, detector, cause):
    create_workspace(tmp_path, "demo", None)
    change(tmp_path, detect={"model": detector} if detector else {})
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(port=free_ports(1)[0]))
    output = viscoref(tmp_path, "run", "--rehearse", status=1).stderr
    assert cause in output.splitlines()[-1] and "Rehearsing" not in output


def test_it_ends_with_the_first_stage_that_fails(tmp_path):
    create_workspace(tmp_path, "demo", None)
    change(tmp_path, acquire={"source": "folder"}, run={"coref": [], "dialog": []})
    (tmp_path / "data" / "visdial_1.0_train.json").write_text("{")
    *_, cause, ending = viscoref(tmp_path, "run", "--rehearse", status=1).stderr.splitlines()
    assert "visdial_1.0_train.json" in cause and "ingest failed in the rehearsal" in ending
    assert not (tmp_path / "outputs").exists()


@pytest.mark.slow
def test_a_rehearsal_projects_every_stage_and_leaves_nothing(tmp_path, monkeypatch):
    root, storage, (port,) = tmp_path / "a workspace", tmp_path / "storage", free_ports(1)
    create_workspace(root, "demo", None)
    change(root, **tiny_params(tmp_path / "networks"))
    workspace = change(
        root,
        run={"seeds": 2},
        variants={"coref": {"main": {"system": "nearest_agreeing"}}},
        train_dialog={"steps": 100_000, "validate_every": 10_000, "encoder": "../networks/bert"},
    )
    run_stages(workspace, "acquire")
    before = folder_digest(workspace.output("")), folder_digest(root / ".dvc")
    monkeypatch.setenv("VISCOREF_STORAGE", str(storage))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    (tmp_path / "mlflow").mkdir()
    with mlflow_server(tmp_path / "mlflow", port):
        table = viscoref(root, "run", "--rehearse").stdout
        tracker = Tracker(workspace)
        assert not tracker.client.search_runs(list(tracker.experiments().values()))

    rows = {words[0]: words[1:] for words in map(str.split, table.splitlines()) if words}
    seconds = {
        stage: float(rows[stage][2]) * {"s": 1, "min": 60, "h": 3600}[rows[stage][3]]
        for stage in ("ingest", "detect", "train_dialog@main", "evaluate_coref@main", "seeds", "report")
    }
    assert seconds["seeds"] >= seconds["train_dialog@main"] > 10 * seconds["detect"]
    assert (folder_digest(workspace.output("")), folder_digest(root / ".dvc")) == before
    assert not Storage.at(storage).sizes() and not list(workspace.work.glob("[!.]*"))
