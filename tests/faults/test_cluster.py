"""`viscoref submit`, on two nodes with an MLflow server and S3."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.processes import started
from tests.faults.servers import free_ports, mlflow_server, ray_cluster_without_viscoref, s3_server
from tests.faults.small import (
    STEPS,
    assert_same_scores,
    assert_same_tables,
    assert_same_training,
    first_point,
    forget,
    runs_of,
)
from tests.workspaces import change, dvc, viscoref
from viscoref.core.files import folder_digest, read_json, remove
from viscoref.core.manifest import read_manifest
from viscoref.core.provenance import commit_of
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.tracking.registry import Registry, digest_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, (port,) = tmp_path_factory.mktemp, free_ports(1)
    with (
        pytest.MonkeyPatch.context() as patch,
        s3_server(folder("s3"), "bucket") as s3,
        mlflow_server(folder("mlflow"), port),
        ray_cluster_without_viscoref(folder("ray"), **s3) as cluster,
    ):
        own = {"RAY_API_SERVER_ADDRESS": cluster.address, "RAY_AUTH_TOKEN": cluster.token}
        for name, value in (s3 | own | {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}).items():
            patch.setenv(name, value)
        yield cluster


def test_a_file_that_grows_on_s3_is_never_read_in_part(cluster):
    file, versions = Storage.at("s3://bucket/growing"), [b"[" + b" " * size + b"]" for size in range(150)]
    seen = set()
    with ThreadPoolExecutor(1) as pool:
        for start in range(0, len(versions), 10):
            writing = pool.submit(lambda some: list(map(file.write, some)), versions[start : start + 10])
            while not writing.done():
                seen.add(file.read())
            writing.result()
    assert len(seen) > 2 and seen <= {None, *versions}


def test_a_submitted_run_that_loses_its_nodes_ends_as_a_local_one_does(cluster, unrun, request):
    storage = "s3://bucket/a prefix"
    done = viscoref(unrun.root, "submit", "--storage", storage, "--detach")
    assert "viscoref attach" in done.stdout
    assert "still running" in viscoref(unrun.root, "submit", status=1).stderr
    with started(unrun.root, "viscoref", "attach") as attached:
        attached.wait_for(lambda: "Running stage 'ingest'" in attached.output, "the job's log")
        attached.interrupt()
        assert "Detached" in attached.ends(succeeds=False)
    with started(unrun.root, "viscoref", "attach") as attached:
        attached.wait_for(lambda: "dialogs, 0 with no picture" in attached.output, "the ranker's stage")
        point = attached.wait_for(
            lambda: first_point(f"{storage}/workspaces/{unrun.key}/work", "dialog"), "a checkpoint"
        )
        cluster.tell("kill")
        output = attached.ends(succeeds=False)
    assert re.search(r"the workers read (\d+) of \1 pictures from the storage", output)
    assert "Running stage 'acquire'" in output and "Ray has 0 CPUs" in output
    assert not unrun.output("").exists()

    shutil.rmtree(cluster.cache)  # all that the head and the node had on their disks
    cluster.tell("add")
    done = viscoref(unrun.root, "retrain", "--submit", "--json")
    assert "sending 0 of" in done.stderr and "'detect' is cached" in done.stderr
    assert "Answer ranking" in done.stderr and "up to date" in dvc(unrun.root, "status").stdout
    decisions = json.loads(done.stdout)["decisions"]
    # The resolver is a rule, so it isn't judged.
    assert [(one["task"], one["outcome"]) for one in decisions] == [("dialog", "promoted")]
    trained = read_manifest(unrun.output("train_dialog", "main")).digest
    assert digest_of(Registry(unrun, "dialog").champion()) == trained
    assert "Nothing has changed" in viscoref(unrun.root, "retrain", "--submit").stdout
    reference = request.getfixturevalue("reference")  # only now, as another process may be making it
    assert_same_tables(unrun, reference)
    assert_same_scores(unrun, reference)
    assert_same_training(unrun, reference, point)
    assert runs_of(unrun, "dialog")[0].data.tags["mlflow.source.git.commit"] == commit_of(unrun.root)
    # The second node worked from its own copies, and not from the head's disk.
    copied = {path.name for path in cluster.cache.glob("copies/*/*/*/*")}
    assert copied >= {"options", "analyse", "detect", "bert"}

    remove(unrun.output("evaluate"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", "0" * 64)
        viscoref(unrun.root, "attach")  # the results need only the storage
    assert_same_scores(unrun, reference)

    viscoref(unrun.root, "clean", "--cluster")
    assert {name.split("/")[1] for name in (Storage.at(storage) / "workspaces").sizes()} == {"jobs", "runs"}


def test_a_submitted_rehearsal_projects_the_run_and_leaves_only_the_data(cluster, unrun):
    done = viscoref(unrun.root, "submit", "--rehearse", "--storage", "s3://bucket/rehearsed")
    assert re.search(r"the workers read (\d+) of \1 pictures from the storage", done.stderr)
    assert "Every stage passed" in done.stdout and "train_dialog@main" in done.stdout
    assert not unrun.output("").exists() and not (unrun.root / "dvc.lock").exists()
    left = Storage.at("s3://bucket/rehearsed").sizes()
    assert {"/".join(name.split("/")[:3]) for name in left} == {
        f"workspaces/{unrun.key}/{part}" for part in ("files", "jobs")
    }


def test_a_wrong_token_too_many_gpus_and_a_stopped_job_all_fail(cluster, copy, tmp_path, monkeypatch):
    submit, before = ("submit", "--storage", tmp_path / "storage"), folder_digest(copy.output(""))
    with monkeypatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", "0" * 64)
        assert "token" in viscoref(copy.root, *submit, status=1).stderr
    output = viscoref(copy.root, *submit, "--gpus", 1, status=1).stderr
    assert "Ray has 0 GPUs" in output and "Running stage" not in output
    with started(copy.root, "viscoref", *submit, "--force") as job:
        job.wait_for(lambda: "Running stage" in job.output, "the job's start")
        assert "still running" in viscoref(copy.root, "retrain", "--submit", status=1).stderr
        assert "is stopped" in viscoref(copy.root, "stop").stdout
        assert "was stopped" in job.ends(succeeds=False)
    assert folder_digest(copy.output("")) == before
    # The forced job is gone on with, although dvc.lock says that all is up to date.
    output = viscoref(copy.root, "submit", "select").stderr
    assert "Running stage 'select'" in output or "'select' is cached" in output
    assert "up to date" in dvc(copy.root, "status").stdout


def test_a_retrainings_job_is_stopped_by_sigterm_or_else_by_the_next_retraining(cluster, unrun, tmp_path):
    retrain, storage = ("viscoref", "retrain", "--submit"), str(tmp_path / "storage")
    with started(unrun.root, *retrain, VISCOREF_STORAGE=storage) as killed:
        killed.wait_for(lambda: "Submitted" in killed.output, "the first job")
    with started(unrun.root, *retrain) as stopped:
        stopped.wait_for(lambda: "Submitted" in stopped.output, "the second job")
        stopped.process.terminate()
        assert stopped.process.wait() == 143
        assert "which an earlier retraining left" in stopped.output and "is stopped" in stopped.output
    assert "was not running" in viscoref(unrun.root, "stop").stdout


def test_without_a_count_the_work_goes_on_on_the_nodes_that_are_left(cluster, copy, reference, tmp_path):
    forget(copy, "detect", "train_coref@main", "evaluate_dialog@main")
    change(copy.root, variants={"coref": {"main": {}}})
    cluster.tell("add")
    storage, stages = tmp_path / "storage", ("train_coref", "evaluate_dialog")
    with started(copy.root, "viscoref", "submit", *stages, "--storage", storage, VISCOREF_WORKERS="") as job:
        # A detector's first shard takes seconds, as it imports torch for it.
        job.wait_for(lambda: len(cluster.process.named("ray::Detect")) == 2, "busy detectors")
        cluster.tell("kill")
        cluster.tell("add")
        point = job.wait_for(lambda: first_point(storage, "coref"), "a checkpoint")
        cluster.tell("kill")
        # The head has no CPU for an actor, so this one is on the last node.
        job.wait_for(lambda: cluster.process.named("ray::RunJob"), "the scoring")[0].kill()
        output = job.ends(succeeds=True)
    assert "another takes its shard" in output.partition("Running stage 'evaluate_dialog")[2]
    assert_same_scores(copy, reference)
    assert (
        "another takes its shard" in output.partition("Running stage 'train_coref")[0]
        and "training goes on" in output
    )
    assert "Running stage 'ingest'" not in output
    assert_same_tables(copy, reference)
    curve = read_json(copy.output("train_coref", "main") / "training.json")["curve"]
    assert curve[0] == point and [one["step"] for one in curve] == list(range(1, STEPS + 1))
    assert "1" in [run.data.tags.get("workers.count") for run in runs_of(copy, "coref")]
