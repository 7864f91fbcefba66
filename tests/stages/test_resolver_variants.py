"""Self-training and the systems that are only scored, on the demo's data."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from tests.api.workspaces import twin_of
from tests.models.tiny import save_tiny_bert
from tests.workspaces import change
from viscoref.core.errors import InputError
from viscoref.core.files import read_json
from viscoref.core.manifest import read_manifest
from viscoref.corpora.records import Dialog
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.self_labels import model_labelled
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.data.coref_data import CorefData
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.data.training_objects import TrainingObjects
from viscoref.pipelines.tracking.runs import Tracker
from viscoref.pipelines.training.caption_guessing import (
    guessing_dialogs,
    guessing_example,
    with_caption_guesser,
)
from viscoref.pipelines.training.coref import CorefTask
from viscoref.pipelines.training.self_training import unlabelled_dialogs
from viscoref.scores.coref import count_links, link_scores
from viscoref.stages import evaluate_coref, train_coref
from viscoref.workspace.stages import run_stage


@pytest.fixture(scope="module")
def task(tiny_run):
    return train_coref.build_task(tiny_run, "main", SimpleNamespace(summary={}, synthetic=True))


def test_the_teachers_labels_are_its_predictions_in_vispros_form(tiny_run, task):
    teacher, gold = load_resolver(tiny_run.output("train_coref", "main")), task.data.val[:20]
    bare = [replace(one, pronouns=None, clusters=None, caption_phrases=None) for one in gold]
    labelled = model_labelled(teacher, bare)
    assert [one.key for one in labelled] == [one.key for one in gold]
    scores = link_scores(count_links(labelled, predict(teacher, labelled, "caption")))
    assert scores["overall"]["gold"] > 20 and scores["overall"]["f1"] > 99
    assert all(one.caption_phrases for one in labelled)


def test_no_labelled_or_evaluation_dialog_is_model_labelled(tiny_run, task, tmp_path):
    settings = task.settings.model_copy(update={"self_training_share": 0.5})
    first, second, *_ = DIALOGS.read_folder(tiny_run.output("select") / "dialogs" / "train")
    test = next(COREF_DIALOGS.read_folder(tiny_run.output("ingest") / "coref" / "test"))
    taken = [replace(second, picture=one.picture) for one in (test, task.data.val[0])]
    taken.append(Dialog("other", " ".join(task.data.vispro[0].words), []))
    DIALOGS.write(tmp_path / "train" / "0.parquet", taken)
    with pytest.raises(InputError, match="select picked none"):
        unlabelled_dialogs(tmp_path, task.data, settings)
    DIALOGS.write(tmp_path / "train" / "1.parquet", [replace(first, picture="new", caption="a new caption")])
    assert [one.picture for one in unlabelled_dialogs(tmp_path, task.data, settings)] == ["new"]


def test_the_guesser_sees_no_labelled_or_evaluation_dialog(tiny_run, task, tmp_path, capsys):
    settings = task.settings.model_copy(update={"caption_guess_dialogs": 100})
    test = next(COREF_DIALOGS.read_folder(tiny_run.output("ingest") / "coref" / "test"))
    taken = [Dialog(one.picture, "a secret", []) for one in (test, task.data.val[0])]
    taken.append(Dialog("other", " ".join(task.data.vispro[0].words), []))
    DIALOGS.write(tmp_path / "dialogs" / "train" / "visdial_1.0_train-00000.parquet", taken)
    objects = TrainingObjects(tmp_path, RegionStore(tiny_run.output("detect")))
    examples = guessing_dialogs(tmp_path, task.data.excluded, settings, objects)
    assert with_caption_guesser(task.info, task.data, examples) == (task.info, task.data)
    assert "gets no caption guesser" in capsys.readouterr().err
    DIALOGS.write(
        tmp_path / "dialogs" / "train" / "visdial_1.0_train-00001.parquet", [Dialog("new", "A kite", [])]
    )
    [kite] = guessing_dialogs(tmp_path, task.data.excluded, settings, objects)
    assert guessing_example(kite) == (("a", "kite", "."), (), ())


def test_steps_take_turns_so_that_each_stream_is_read_in_its_own_order(task):
    settings = task.settings.model_copy(
        update={"self_training_share": 0.5, "vd_ref_share": 0.0, "batch_size": 2, "pointer_share": 0.0}
    )
    data = replace(task.data, vispro=task.data.vispro[:8], model_labelled=task.data.vispro[8:16])
    student = CorefTask(task.info.model_copy(update={"settings": settings}), data)
    reader = SimpleNamespace(training_batch=lambda examples: [one for one, _ in examples])
    steps = [student.batch(reader, step, [2 * step, 2 * step + 1]) for step in range(8)]
    assert [bool(step[0].pool) for step in steps] == [True, True, False, True] * 2
    read = Counter(tuple(one.words[-30:]) for step in steps for one in step)
    assert read == Counter(tuple(word.lower() for word in one.words[-30:]) for one in task.data.vispro[:16])


@pytest.mark.slow
def test_a_student_goes_on_from_its_teacher(tiny_run, tmp_path, monkeypatch):
    monkeypatch.setenv("VISCOREF_WORKERS", "1")
    twin_of(tiny_run, tmp_path / "twin")
    tiny = {"encoder": str(save_tiny_bert(tmp_path / "bert")), "layers": 1, "caption_guess_dialogs": 20}
    steps = {"steps": 2, "teacher_steps": 2, "self_training_share": 0.5, "learning_rate": 0.0}
    workspace = change(tmp_path / "twin", train_coref=tiny | steps)
    train_coref.run(workspace, "main")
    folder = workspace.output("train_coref", "main")
    record = read_json(folder / "training.json")
    summary = read_manifest(folder).summary
    assert (summary["model_labelled"], summary["for_guessing_captions"]) == (2, 20)
    assert record["seconds"] > record["teacher"]["seconds"] and "select" in record["inputs"]
    student = load_resolver(folder)
    assert student.guesser.prior.max() > 2 * student.guesser.prior.min()  # as fitted; it starts out even
    started = CorefTask(student.info, CorefData([], [], [], Counter(), set()), start=folder).build_model()
    torch.testing.assert_close(started.state_dict(), student.cpu().state_dict())


def test_a_system_that_is_only_scored_has_a_run_and_a_row(tiny_run, tmp_path):
    twin_of(tiny_run, tmp_path / "twin")
    workspace = change(tmp_path / "twin", run={"coref": ["nearest_agreeing"], "dialog": []})
    for stage in (train_coref, evaluate_coref):
        stage.run(workspace, "nearest_agreeing")
    run_stage(workspace, "report")
    scores = read_json(workspace.evaluation("coref", "nearest_agreeing") / "scores.json")
    assert scores["caption"]["f1"] > read_json(workspace.baselines / "scores.json")["coref"]["caption"]["f1"]
    tracker = Tracker(workspace)
    (run,) = tracker.client.search_runs([tracker.experiments()["coref"]])
    assert run.data.metrics["score/caption/f1"] == scores["caption"]["f1"]
    assert "nearest_agreeing, not trained here" in workspace.report.read_text(encoding="utf-8")
    with pytest.raises(InputError, match="only for comparison"):
        load_resolver(workspace.output("train_coref", "nearest_agreeing"))
