"""The whole run, and a Beam worker, are killed."""

import pytest

from tests.faults.processes import started, until
from tests.faults.small import (
    assert_same_scores,
    assert_same_tables,
    assert_same_training,
    first_point,
)
from tests.workspaces import change, dvc
from viscoref.core.files import remove

pytestmark = pytest.mark.slow


def test_dvc_repro_is_killed_in_each_stage(unrun, reference):
    def working(stage, sign="output"):
        return lambda: any(unrun.work.glob(f"{stage}-*/{sign}"))

    def or_published(stage, moment):
        """These take so little time that one late look could miss them."""
        return lambda: moment() or unrun.output(stage).exists()

    moments = {
        "acquire": or_published("acquire", working("acquire")),
        "ingest": working("ingest", "scratch/shards/*.json"),
        "analyse": or_published("analyse", working("analyse", "scratch/shards/*.json")),
        "select": working("select"),
        "options": or_published("options", working("options")),
        "detect": working("detect", "scratch/shards/*.json"),
        "train_coref@main": working("train_coref"),
        "train_dialog@main": lambda: first_point(unrun.work, "dialog"),
        "evaluate_coref@main": working("evaluate-coref"),
        "evaluate_dialog@main": working("evaluate-dialog"),
        "baselines": working("evaluate-baselines"),
        "report": working("report"),
    }
    outputs, seen = [], {}
    while moments:
        with started(unrun.root, "dvc", "repro") as run:
            stage = run.wait_for(
                lambda: next((one for one in moments if moments[one]()), None), "a stage", 0.02
            )
            run.kill()
            outputs.append(run.output)
        assert f"Running stage '{stage}'" in outputs[-1]
        seen[stage] = moments.pop(stage)()
    dvc(unrun.root, "repro")

    assert "detected before" in "".join(outputs)
    assert "shards are kept from a stopped run" in "".join(outputs)
    assert_same_tables(unrun, reference)
    assert_same_scores(unrun, reference)
    assert_same_training(unrun, reference, seen["train_dialog@main"])
    assert "up to date" in dvc(unrun.root, "status").stdout


def test_sigterm_to_a_run_ends_dvc_and_the_training_too(copy):
    change(copy.root, train_dialog={"steps": 100_000})
    with started(copy.root, "viscoref", "run", "train_dialog") as run:
        run.wait_for(lambda: run.named("RayTrainWorker"), "the training")
        run.process.terminate()
        run.ends(succeeds=False, tracebacks=True)
        assert run.process.returncode == 143
        until(lambda: not run.family(), "DVC and Ray to go")
    assert (copy.output("train_dialog", "main") / "weights.safetensors").exists()


def test_a_killed_beam_worker_is_an_error_and_the_next_run_has_every_row(copy, reference, tmp_path):
    remove(copy.output("analyse"))
    # With storage, so that these workers read nothing of the driver's.
    processes = {
        "VISCOREF_BEAM_OPTIONS": "--direct_running_mode=multi_processing --direct_num_workers=2",
        "VISCOREF_STORAGE": str(tmp_path / "storage"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    with started(copy.root, "viscoref", "stage", "analyse", **processes) as run:
        run.wait_for(
            lambda: any(tmp_path.glob("cache/viscoref/copies/*.lock")), "a worker's first shard", 0.01
        )
        run.named("sdk_worker_main")[-1].kill()
        # The runner's own log of it lies around the error.
        assert "error: Beam failed" in run.ends(succeeds=False, tracebacks=True)
        until(lambda: not run.family(), "the other worker to go")
    with started(copy.root, "viscoref", "stage", "analyse", **processes) as run:
        run.ends(succeeds=True)
    assert_same_tables(copy, reference, ["analyse"])


@pytest.mark.parametrize("harm", ["a worker", "the stage", "Ctrl-C"])
def test_no_process_outlives_a_text_stage_on_two_cores(copy, reference, harm):
    def workers():
        return found if len(found := run.named("spawn_main")) == 2 else None

    remove(copy.output("analyse"))
    with started(copy.root, "viscoref", "stage", "analyse", VISCOREF_CORES="2") as run:
        worker = run.wait_for(workers, "its workers", 0.01)[0]
        {"a worker": worker.kill, "the stage": run.process.kill, "Ctrl-C": run.interrupt}[harm]()
        output = run.ends(succeeds=False, tracebacks=harm == "the stage")
        until(lambda: not run.family(), "its processes to go")
    if harm == "a worker":
        assert "error: a worker process died" in output
        with started(copy.root, "viscoref", "stage", "analyse", VISCOREF_CORES="2") as run:
            run.ends(succeeds=True)
        assert_same_tables(copy, reference, ["analyse"])
