"""On a real registry and real models. A copy of finished models stands for the DAG."""

import json
import shutil
import sys
from contextlib import chdir
from dataclasses import replace

import pytest
import torch
from typer.testing import CliRunner

from tests.api.workspaces import twin_of
from tests.cli.running import run_command
from tests.workspaces import change, viscoref
from viscoref import ViscorefError
from viscoref.cli.main import app
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.paths import Workspace
from viscoref.core.settings import TASKS
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS
from viscoref.models.coref.systems import load_resolver
from viscoref.models.dialog.systems import load_ranker
from viscoref.pipelines.retraining import commands
from viscoref.pipelines.retraining.commands import retrain, roll_back
from viscoref.pipelines.retraining.frozen_set import FrozenSet
from viscoref.pipelines.retraining.scores import tallies
from viscoref.pipelines.retraining.state import RetrainingState
from viscoref.pipelines.tracking.locate import model_folder
from viscoref.pipelines.tracking.registry import Registry

NOTHING_TO_DO = [sys.executable, "-c", ""]
CRASH = [sys.executable, "-c", "import os; os.kill(os.getpid(), 9)"]


@pytest.fixture
def workspace(tiny_run, tmp_path):
    return twin_of(tiny_run, tmp_path / "workspace")


def publish(demo_run, workspace, task, forgetting_seed=None):
    """Put the demo's model where the DAG would, or else one that has forgotten all that it learnt."""
    folder = workspace.output(f"train_{task}", "main")
    shutil.copytree(demo_run.output(f"train_{task}", "main"), folder, dirs_exist_ok=True)
    if forgetting_seed is not None:
        torch.manual_seed(forgetting_seed)
        model = (load_resolver if task == "coref" else load_ranker)(folder)
        type(model).untrained(model.info).save(folder)
        write_manifest(folder, True, read_manifest(folder).summary)
    with (workspace.data / "dialogs.jsonl").open("a") as file:
        file.write('{"turns": ["is it new", "yes"]}\n')


def shrink(table, folder, count):
    [shard] = folder.iterdir()
    table.write(shard, table.read(shard)[:count])


def outcomes(decisions):
    return [decision.outcome for decision in decisions]


def champions(workspace):
    return [int(Registry(workspace, task).champion().version) for task in TASKS]


def command(workspace, *arguments):
    with chdir(workspace.root):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_the_life_of_a_champion(demo_run, tmp_path):
    workspace = twin_of(demo_run, tmp_path / "workspace")
    shrink(COREF_DIALOGS, workspace.output("ingest") / "coref" / "test", 12)
    shrink(DIALOGS, workspace.output("options") / "val", 7)

    # A first model that has learnt nothing is refused, though its owner may still set the alias.
    for task in TASKS:
        publish(demo_run, workspace, task, forgetting_seed=0)
    assert outcomes(retrain(workspace, NOTHING_TO_DO)) == ["rejected", "rejected"]
    for registry in (Registry(workspace, task) for task in TASKS):
        assert registry.champion() is None
        registry.set_champion(registry.version(1))
    with pytest.raises(ViscorefError, match="no earlier champion"):
        roll_back(workspace, None)

    # With nothing new, the DAG isn't even started.
    assert retrain(workspace, CRASH) == []
    assert json.loads(command(workspace, "retrain", "--json")) == {"decisions": []}

    # A DAG that dies leaves the champions alone, and so does a failure after one model has won.
    for task in TASKS:
        publish(demo_run, workspace, task)
    with pytest.raises(ViscorefError, match="no champion changed"):
        retrain(workspace, CRASH)
    scores = workspace.evaluation("dialog", "main") / "scores.json"
    hidden = scores.rename(scores.with_suffix(".hidden"))
    with pytest.raises(FileNotFoundError):
        retrain(workspace, NOTHING_TO_DO)
    assert champions(workspace) == [1, 1]
    hidden.rename(scores)

    # The next try takes the work up.
    _, dialog = decisions = retrain(workspace, NOTHING_TO_DO)
    assert outcomes(decisions) == ["promoted", "promoted"] and champions(workspace) == [2, 2]
    assert [decision.evidence["frozen_dialogs"] for decision in decisions] == [12, 7]
    assert dialog.drift["new_dialogs"] == 0

    # A worse one is kept out, and is scored on the frozen dialogs though the evaluation file has shrunk.
    publish(demo_run, workspace, "dialog", forgetting_seed=1)
    shrink(DIALOGS, workspace.output("options") / "val", 1)
    _, worse = decisions = retrain(workspace, NOTHING_TO_DO)
    assert outcomes(decisions) == ["unchanged", "rejected"] and champions(workspace) == [2, 2]
    assert worse.evidence["champion_score"] == pytest.approx(dialog.evidence["challenger_score"])
    registry = Registry(workspace, "dialog")
    assert registry.version(3).tags["decision"] == "rejected"
    assert float(registry.version(3).tags["p_value"]) > 0.5

    # A rollback restores what the commands use, and retraining doesn't undo it.
    assert command(workspace, "rollback").count("version 1 is champion again") == 2
    with chdir(workspace.root):
        assert model_folder("dialog", None).is_relative_to(registry.folder(registry.version(1)))
    publish(demo_run, workspace, "dialog")
    assert outcomes(retrain(workspace, NOTHING_TO_DO)) == ["unchanged", "unchanged"]
    assert champions(workspace) == [1, 1]

    history = (RetrainingState(workspace).folder / "history.jsonl").read_text().splitlines()
    assert [json.loads(line)["outcome"] for line in history] == [
        *["rejected"] * 2,
        *["failed"] * 2,
        *["promoted"] * 2,
        "rejected",
        *["rolled_back"] * 2,
    ]


def test_a_first_model_below_the_baseline_is_no_champion_and_the_command_fails(
    workspace, capsys, monkeypatch
):
    change(workspace.root, run={"coref": []})
    monkeypatch.chdir(workspace.root)
    monkeypatch.setattr(commands, "_run_dag", lambda *_: None)
    done = run_command(capsys, "retrain")
    assert done.code == 1 and "has no champion" in done.err and "against the baseline's" in done.out
    assert Registry(workspace, "dialog").champion() is None


def test_two_cannot_overlap(workspace):
    with RetrainingState(workspace).lock():
        for name in ("retrain", "rollback"):
            assert "another retrain or rollback is running" in viscoref(workspace.root, name, status=1).stderr


def test_settings_and_files_are_changes_but_comments_and_litter_are_not(workspace):
    def inputs():
        return RetrainingState(Workspace.at(workspace.root)).inputs()

    before, params = inputs(), workspace.root / "params.yaml"
    params.write_text(params.read_text() + "# a remark\n")
    (workspace.data / ".DS_Store").touch()
    assert inputs() == before
    (workspace.data / "more").mkdir()
    (workspace.data / "more" / "dog.jpg").touch()
    with_picture = inputs()
    params.write_text(params.read_text().replace("profile: ", "profile: other-"))
    assert len({before, with_picture, inputs()}) == 3


def test_an_edit_to_a_users_own_model_is_a_change(workspace):
    def inputs(source):
        (workspace.root / "mine.py").write_text(source)
        return RetrainingState(Workspace.at(workspace.root)).inputs()

    change(workspace.root, train_dialog={"system": "mine:Ranker"})
    assert inputs("WIDTH = 1") == inputs("WIDTH = 1") != inputs("WIDTH = 2")


def test_the_user_is_told_when_the_test_data_has_outgrown_the_frozen_set(workspace, capsys):
    frozen, test = FrozenSet(workspace, "coref"), workspace.output("ingest") / "coref" / "test"
    frozen.warn_if_outgrown()
    assert not capsys.readouterr().err
    COREF_DIALOGS.write(test / "more-00000.parquet", frozen.cases.dialogs[:1])
    frozen.warn_if_outgrown()
    assert f"remove {workspace.frozen_sets}" in capsys.readouterr().err


def test_a_frozen_dialog_that_has_moved_into_training_is_refused(workspace):
    frozen, ingested = FrozenSet(workspace, "dialog"), workspace.output("ingest") / "dialogs"
    frozen.check_not_trained_on()
    [shard] = (ingested / "val").iterdir()
    shard.rename(ingested / "train" / shard.name)
    with pytest.raises(ViscorefError, match="is in the frozen evaluation set"):
        frozen.check_not_trained_on()


def test_a_frozen_picture_is_detected_again_when_the_data_has_lost_it(workspace):
    shrink(DIALOGS, workspace.output("options") / "val", 2)
    frozen, folder = FrozenSet(workspace, "dialog"), workspace.output("train_dialog", "main")
    assert len(frozen.pictures()) == 2
    from_the_dag = tallies(workspace, "dialog", frozen, folder)["MRR"]
    listing = workspace.output("acquire") / "pictures.parquet"
    PICTURE_FILES.write(listing, [replace(file, digest="other") for file in PICTURE_FILES.read(listing)])
    shutil.rmtree(workspace.output("detect") / "regions")
    assert tallies(workspace, "dialog", frozen, folder)["MRR"] == [pytest.approx(one) for one in from_the_dag]
