"""Users' own labelled chats, from the data folder to a trained resolver and its predictions."""

import shutil
from types import SimpleNamespace

import pytest
import torch

from tests.cli.running import run_command
from tests.corpora import samples
from tests.corpora.chat_samples import CONLL, chat
from tests.corpora.samples import save_lines
from tests.models.tiny import save_tiny_bert
from tests.workspaces import change, folder_workspace, run_stages
from viscoref.core.errors import InputError, SettingsError
from viscoref.core.model_info import OBJECT_CHOICE_FILE, READY_MODELS
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.chats import with_clusters
from viscoref.corpora.records import PronounType
from viscoref.dialogs.dialog import Dialog, turns_of
from viscoref.models.coref.chat_targets import as_typed, chat_labels
from viscoref.models.coref.decoding import predict
from viscoref.pipelines.data.coref_data import evaluation_dialogs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.task import Rank
from viscoref.resolving.links import DialogInput
from viscoref.resolving.passages import passages
from viscoref.stages import train_coref
from viscoref.stages._starting import start_folder
from viscoref.stages.train_coref import build_task
from viscoref.workspace.creating import create_workspace
from viscoref.workspace.doctor import examine_data

NAMES = [first + second for first in ("Al", "Bo", "Cy", "Di") for second in "abcde"]


def prepared(root, files):
    """The settings are the demo's, so both protocols are on."""
    tiny = {"encoder": str(save_tiny_bert(root / "bert")), "steps": 60, "validate_every": 60, "dropout": 0.0}
    workspace = folder_workspace(root / "workspace", run={"dialog": []}, train_coref=tiny)
    for name, records in files.items():
        save_lines(workspace.data / name, records)
    (workspace.data / "train.english.v4_gold_conll").write_text(CONLL)
    run_stages(workspace, "acquire", "ingest", "analyse", "detect")
    return workspace


def task_of(workspace):
    work = SimpleNamespace(summary={}, synthetic=False)
    return build_task(workspace, "main", work, start_folder(workspace, "main"))


def scored_dialogs(workspace):
    return evaluation_dialogs(workspace.output("ingest"), "test", RegionStore(workspace.output("detect")))


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    files = {
        "train.jsonlines": [chat(str(number), name) for number, name in enumerate([*NAMES, "Eve"])],
        "val.jsonlines": [chat("0", "Eve"), chat("1", "Flo")],
    }
    return prepared(tmp_path_factory.mktemp("chats"), files)


@pytest.fixture(scope="module")
def trained(alone):
    learner = Learner(task_of(alone), Rank(), torch.device("cpu"))
    learner.fit(lambda: None, lambda point: learner.model.save(alone.root / "trained"))
    return learner


def test_train_and_val_are_enough_and_val_has_no_say_in_training(alone):
    findings = examine_data(alone)
    assert [one.status for one in findings] == ["warning", "ok"] and "no test file" in findings[0].message
    data, scored = task_of(alone).data, scored_dialogs(alone)
    assert (len(data.chats), len(data.val), data.left_out["in_evaluation"]) == (18, 3, 1)
    used = [one.words[4] for one in (*(one for one, _ in data.chats), *data.val)]
    assert sorted(used) == sorted([*NAMES, "Ann"]) and [one.words[4] for one in scored] == ["Eve", "Flo"]


def test_the_resolver_learns_from_chats_alone_and_reads_them_under_either_protocol(alone, trained):
    assert trained.curve[-1]["val/f1"] == trained.curve[-1]["val/chats/f1"] > 90
    dialogs, model = scored_dialogs(alone), trained.model.eval()
    assert predict(model, dialogs, "pool") == predict(model, dialogs, "caption")


def test_a_typed_example_is_what_resolve_would_read(alone):
    dialog = next(one for one, _ in task_of(alone).data.chats)
    assert chat_labels(dialog, [(4, 4)]).clusters == [[(1, 2), (7, 7), (14, 14)]]  # its file marks no "it"
    dialog = with_clusters(dialog, dialog.clusters)
    labels = chat_labels(dialog, [(2, 2), (4, 4), (5, 5)])
    assert labels.phrases == [(1, 2), (4, 4)] and labels.clusters == [[(1, 2), (7, 7), (14, 14)], [(4, 4)]]
    typed, moved = as_typed(dialog, labels)
    speakers = ("User", "Assistant", "User")
    texts = [f"{who}: {' '.join(one)}" for who, one in zip(speakers, dialog.sentences[1:], strict=True)]
    [passage] = passages(DialogInput(turns_of(Dialog(texts))))
    assert (typed.sentences[1:], typed.speakers[1:]) == (passage.dialog.sentences, passage.dialog.speakers)
    assert moved.clusters == [[(1, 2), (10, 10), (18, 18)], [(4, 5)]]  # "Ann" is read as "the Ann"
    assert [typed.words[word] for word in moved.types] == ["her", "it", "her"]
    assert moved.types[13] == PronounType.NON_REFERENTIAL


def test_beside_vispro_chats_take_their_share_of_the_steps(tmp_path):
    def vispro(number):
        record = samples.vispro(f"dl:{number}") | {"image_file": f"{number}.jpg"}
        record["sentences"][0][1], record["sentences"][0][4] = f"man{number}", f"dog{number}"
        return record

    files = {f"{split}.vispro.jsonlines": [vispro(one)] for one, split in enumerate(("val", "test"))}
    files |= {"train.vispro.jsonlines": list(map(vispro, range(2, 22))), "dev.jsonl": [chat("v", "Eve")]}
    workspace = prepared(tmp_path, files | {"test.jsonl": [chat("t", "Flo")]})
    task = task_of(change(workspace.root, train_coref={"chat_share": 0.25, "object_dropout": 0.0}))
    model = task.build_model()
    batches = [task.batch(model, step, range(4 * step, 4 * step + 4)).inputs for step in range(8)]
    kinds = [
        "chat" if not one.classes.any() else "pool" if one.pool.numel() else "caption" for one in batches
    ]
    assert kinds == ["pool", "caption", "pool", "chat", "caption", "pool", "caption", "chat"]
    assert set(task.scores(task.validate(model.eval(), Rank()))) == {
        "f1",
        "pool/f1",
        "caption/f1",
        "chats/f1",
    }
    dialogs = scored_dialogs(workspace)
    assert predict(model, dialogs, "pool") == [predict(model, [one], "pool")[0] for one in dialogs]


@pytest.fixture
def going_on(alone, trained, tmp_path):
    shutil.copytree(alone.root, tmp_path / "copy")
    return lambda **changes: change(tmp_path / "copy", train_coref={"start_from": "trained"} | changes)


def test_training_starts_from_a_models_own_encoder_and_weights(going_on, trained):
    model = task_of(going_on(encoder="./gone", layers=1, steps=5)).build_model()
    assert (model.info.settings.layers, model.info.settings.steps, model.training) == (2, 5, True)
    torch.testing.assert_close(model.state_dict(), trained.model.state_dict())


def test_a_model_inherits_the_choice_of_objects_unchanged(going_on, trained):
    workspace, start = going_on(), READY_MODELS["ready"]
    folder = workspace.root / "trained"
    train_coref._fit_the_rest(workspace, task_of(workspace), start, folder)
    assert (folder / OBJECT_CHOICE_FILE).read_bytes() == (start / OBJECT_CHOICE_FILE).read_bytes()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"start_from": "./absent"}, "holds no model"),
        ({"start_from": "outputs/train_coref/main"}, "which this training replaces"),
        ({"system": "end_to_end"}, "start_from names a model of fine_tuned"),
    ],
)
def test_a_start_that_cannot_be_used_is_refused(going_on, changes, cause):
    with pytest.raises(SettingsError, match=cause):
        task_of(going_on(**changes))


def test_every_format_is_predicted_and_scored(alone, trained, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conll").write_text(CONLL.replace("part 000", "part 002"))
    records = {"lines": chat("c1_2"), "vispro": samples.vispro(), "vd-ref": samples.vd_ref()}
    for name, record in records.items():
        save_lines(tmp_path / name, [record])

    def run_predict(file, out, *more):
        return run_command(
            capsys, "predict", "coref", file, "--out", out, "--model", alone.root / "trained", *more
        )

    for name in ("conll", *records):
        scores = []
        for out in (f"{name}.jsonl", f"{name}.conll"):
            assert run_predict(name, out, *["--protocol", "caption"] * (out == "vispro.jsonl")).code == 0
            scores.append(run_command(capsys, "score", "clusters", name, out, "--json").json)
        assert scores[0] == scores[1]
    assert (tmp_path / "conll.conll").read_text().startswith("#begin document (c1); part 002\n")
    assert run_command(capsys, "score", "coref", "conll", "lines.jsonl", "--json").json["strict"]["f1"] == 100
    assert "no place for a pool" in run_predict("vispro", "out.conll", "--protocol", "pool").error


@pytest.mark.parametrize(
    ("name", "record", "advice"),
    [
        ("mudoco_calling.jsonl", chat(), 'holds labelled chats; put "train.", "val." or "test." before'),
        ("dialogs.jsonl", chat(), 'holds labelled chats; put "train.", "val." or "test." before'),
        ("testimony.jsonl", chat(), "holds labelled chats"),
        ("val.jsonlines", samples.vd_ref(), 'put "vd-ref." before its name'),
        ("train.jsonlines", samples.vispro(), 'put "train.vispro."'),
        ("train.json", samples.own_dialog(), "no chats with sentences and clusters"),
        ("train.conll", "EU B-ORG", 'start with "#begin document"'),
    ],
)
def test_a_file_that_is_not_read_is_told_what_it_needs(tmp_path, name, record, advice):
    (tmp_path / "data").mkdir()
    save_lines(tmp_path / "data" / name, [record])
    with pytest.raises(InputError) as refused:
        create_workspace(tmp_path / "workspace", "quick", tmp_path / "data")
    assert name in str(refused.value) and advice in str(refused.value)


def test_the_chats_profile_needs_only_a_folder_of_chats(tmp_path, capsys, monkeypatch):
    (tmp_path / "data").mkdir()
    save_lines(tmp_path / "data" / "train.jsonl", [chat(name, name) for name in NAMES[1:]])
    save_lines(tmp_path / "data" / "val.jsonl", [chat(NAMES[0], NAMES[0])])
    run_command(capsys, "init", tmp_path / "new", "--profile", "chats", "--data", tmp_path / "data")
    monkeypatch.chdir(tmp_path / "new")
    findings = run_command(capsys, "doctor", "--json").json
    assert {"check": "settings", "status": "ok", "message": "profile chats"} in findings


def test_chats_of_one_name_in_two_folders_are_both_used(tmp_path):
    for folder in ("calls", "music"):
        (tmp_path / folder).mkdir()
        save_lines(tmp_path / folder / "Training.JSONL.txt", [chat(name=folder)])
    catalog = Catalog()
    catalog.add_folder(tmp_path)
    catalog.remove_copies()
    assert [(one.kind, one.split) for one in catalog.files.values()] == [("chats", "train")] * 2
