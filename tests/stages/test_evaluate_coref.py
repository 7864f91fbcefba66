"""What evaluation and the gate score, on a copy of the tiny run with four test dialogs."""

import shutil

import pytest

from tests.api.workspaces import twin_of
from tests.stages.pointer_only import CHAT, with_pointer_only
from tests.workspaces import change
from viscoref.core.errors import InputError
from viscoref.core.files import read_json, write_json
from viscoref.corpora.rewrites import REWRITE_CASES, RewriteCase
from viscoref.corpora.tables import COREF_DIALOGS, shards
from viscoref.corpora.trained_on import TrainedOn
from viscoref.dialogs.turns import Turn
from viscoref.models.coref.calibration import Calibration
from viscoref.pipelines.retraining.contest import contest
from viscoref.pipelines.tracking.exporting import export_model
from viscoref.workspace.stages import run_stage

REWRITE = RewriteCase("1", [Turn("question", "a dog"), Turn("answer", "is it wet?")], "is the dog wet?")


@pytest.fixture
def workspace(tiny_run, tmp_path):
    twin = change(twin_of(tiny_run, tmp_path / "workspace").root, run={"dialog": []})
    set_dialogs(twin, dialogs_of(twin)[:4])
    return twin


def dialogs_of(workspace):
    return list(COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / "test"))


def set_dialogs(workspace, dialogs):
    [shard] = shards(workspace.output("ingest") / "coref" / "test")
    COREF_DIALOGS.write(shard, dialogs)


def add_rewrite(workspace):
    REWRITE_CASES.write(workspace.output("ingest") / "rewrites" / "test" / "own-00000.parquet", [REWRITE])


def evaluated(workspace):
    run_stage(workspace, "evaluate_coref", "main")
    return read_json(workspace.evaluation("coref", "main") / "scores.json")


def reported(workspace):
    run_stage(workspace, "baselines")
    run_stage(workspace, "report")
    return workspace.report.read_text()


def test_training_records_its_dialogs_and_an_export_carries_the_record(tiny_run, tmp_path):
    export_model(tiny_run.output("train_coref", "main"), tmp_path / "export")
    record, test = TrainedOn.saved(tmp_path / "export"), dialogs_of(tiny_run)
    train = COREF_DIALOGS.read_folder(tiny_run.output("ingest") / "coref" / "train")
    assert record.others(test) == test and sum(one in record for one in train) > 50


def test_what_the_model_trained_on_is_left_out_and_counted(workspace, capsys):
    dialogs, folder = dialogs_of(workspace), workspace.output("train_coref", "main")
    TrainedOn.of(dialogs[1:2]).save(folder)
    assert list(evaluated(workspace))[:4] == ["data", "resolved", "pool", "caption"]
    assert "left out 1 test dialog" in capsys.readouterr().err
    details = workspace.evaluation("coref", "main") / "details"
    assert [len(read_json(details / f"{one}-tallies.json")) for one in ("resolved", "pool")] == [3, 3]
    assert "scored on 1 test dialog that it has trained on" in reported(workspace)
    TrainedOn.of(dialogs).save(folder)
    with pytest.raises(InputError, match="has trained on them all"):
        evaluated(workspace)


def test_a_pointer_alone_is_scored_as_it_resolves_and_has_no_pool(workspace):
    with_pointer_only(workspace)
    set_dialogs(workspace, [CHAT])
    scores = evaluated(workspace)
    assert list(scores) == ["data", "resolved", "caption"]
    assert scores["resolved"]["f1"] == 100 and "picture_gain" not in scores["caption"]
    assert "Pronouns, as resolved" in reported(workspace)


def test_rewrites_may_be_the_only_test_data(workspace):
    folder = with_pointer_only(workspace)
    set_dialogs(workspace, [])
    add_rewrite(workspace)
    scores = evaluated(workspace)
    assert (scores["rewrites"]["right"], scores["rewrites"]["f1"], "resolved" in scores) == (1, 100, False)
    assert "Pronouns, rewrites" in reported(workspace)
    wins, evidence = contest(workspace, "coref", folder, None)
    assert wins and (evidence["metric"], evidence["challenger_score"]) == ("rewrites F1", 100)


def test_a_resolver_that_differs_only_in_its_use_need_not_be_better(workspace, tmp_path):
    champion = with_pointer_only(workspace)
    set_dialogs(workspace, [CHAT])
    challenger = shutil.copytree(champion, tmp_path / "challenger")
    assert not contest(workspace, "coref", challenger, champion)[0]
    info = read_json(challenger / "model.json")
    write_json(challenger / "model.json", info | {"settings": info["settings"] | {"box_finder": None}})
    assert contest(workspace, "coref", challenger, champion)[0]


def test_the_gate_uses_each_models_threshold_and_leaves_out_what_either_trained_on(workspace, tmp_path):
    others, sure = dialogs_of(workspace)[:2], with_pointer_only(workspace)
    set_dialogs(workspace, [CHAT, *others])
    doubtful = shutil.copytree(sure, tmp_path / "doubtful")
    Calibration(min_confidence=1.0, linked=(0.05, 0.0)).save(doubtful)
    for folder, dialog in zip((sure, doubtful), others, strict=True):
        TrainedOn.of([dialog]).save(folder)

    # It links nothing, which is less than the nearest phrase achieves.
    wins, evidence = contest(workspace, "coref", doubtful, None)
    assert not wins and evidence["challenger_score"] == 0 < evidence["baseline_score"]

    add_rewrite(workspace)  # after the dialogs were frozen
    wins, evidence = contest(workspace, "coref", doubtful, sure)
    assert not wins and (evidence["frozen_dialogs"], evidence["trained_on"]) == (1, 2)
    for figures in (evidence, evidence["rewrites"]):
        assert (figures["challenger_score"], figures["champion_score"]) == (0, 100)
