"""What a shared model leaves out. tests/stages/test_privacy.py follows a whole workspace."""

import shutil
from contextlib import nullcontext

import pytest
from PIL import Image

from tests.cli.running import run_command
from tests.models.tiny import POSITIONS, SETTINGS, save_tiny_bert, save_tiny_detector, tiny_settings
from tests.workspaces import folder_workspace
from viscoref import Dialog, Ranker, Resolver, ViscorefError
from viscoref.core.files import read_json, write_json
from viscoref.core.model_info import CorefInfo, DialogInfo, read_info
from viscoref.corpora import records
from viscoref.corpora.tables import DIALOGS
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.dialog.answer_bank import PUBLISHED_BANK_FILE, write_answer_bank
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.pipelines.data.published import publication_check
from viscoref.pipelines.tracking.packaging import save_packaged
from viscoref.pipelines.tracking.runs import Tracker
from viscoref.pipelines.tracking.sharing import copy_to_share
from viscoref.pipelines.training.matcher_fitting import shareable_words

PUBLISHED = records.Dialog("1", "a frisbee", [records.Round("is it sunny", "yes")] * 3)
OWN = records.Dialog("1", "zorblina", [records.Round("what is my code", "884213")] * 3)
QUESTION = Dialog(["What is my code?"])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my models")
    encoder, common = save_tiny_bert(folder / "bert"), {"synthetic": False, "detect": SETTINGS.detect}
    settings = tiny_settings(SETTINGS.train_coref, encoder, start_from=str(folder / "earlier"))
    info = CorefInfo(**common, settings=settings, negatives=["a dog", "zorblina"], published_negatives=1)
    VisCoref.untrained(info).save(folder / "coref")
    write_json(folder / "coref" / "training.json", {"settings": settings.model_dump()})
    settings = tiny_settings(SETTINGS.train_dialog, encoder, max_positions=POSITIONS)
    info = DialogInfo(**common, settings=settings, analyse=SETTINGS.analyse, feature_width=None)
    DialogTransformer.untrained(info).save(folder / "dialog")
    write_answer_bank(folder / "dialog", [PUBLISHED, OWN])
    write_answer_bank(folder / "dialog", [PUBLISHED], PUBLISHED_BANK_FILE)
    return folder


def answers(model):
    return {one.text for one in Ranker(model).answer(QUESTION).answers}


def test_an_export_has_only_published_text_and_no_path(models, tmp_path, capsys):
    for task in ("coref", "dialog"):
        assert run_command(capsys, "export", tmp_path / task, "--model", models / task).code == 0
    assert (answers(models / "dialog"), answers(tmp_path / "dialog")) == ({"yes", "884213"}, {"yes"})
    assert read_json(tmp_path / "coref" / "model.json")["negatives"] == ["a dog"]
    assert not [one for one in tmp_path.rglob("*.*") if str(models).encode() in one.read_bytes()]
    dialog = Dialog(["A man has a dog.", "Is it wet?"])
    assert Resolver(tmp_path / "coref").resolve(dialog) == Resolver(models / "coref").resolve(dialog)


def test_a_demo_model_leaves_out_the_users_text_too(models, tmp_path):
    model = shutil.copytree(models / "dialog", tmp_path / "model")
    write_json(model / "model.json", read_json(model / "model.json") | {"synthetic": True})
    copy_to_share(model, tmp_path / "shared")
    assert answers(tmp_path / "shared") == {"yes"}


@pytest.mark.parametrize(("word", "is_shared"), [("frisbee", True), ("zorblina", False), ("fris", False)])
def test_an_earlier_releases_words_are_shared_only_if_published(
    models, tmp_path, monkeypatch, word, is_shared
):
    workspace, model = folder_workspace(tmp_path / "workspace"), tmp_path / "model"
    for name, dialog in (("visdial_1.0_train", PUBLISHED), ("dialogs", OWN)):
        DIALOGS.write_shards(workspace.output("ingest") / "dialogs" / "train", name, [dialog])
    monkeypatch.chdir(workspace.root)
    write_json(model / "model.json", read_json(models / "dialog" / "model.json"))
    write_json(model / "matcher" / "matcher.json", {"words": ["sunny", "?", word]})
    with nullcontext() if is_shared else pytest.raises(ViscorefError, match="may be from your own dialogs"):
        copy_to_share(model, tmp_path / "shared")


def test_a_local_detector_goes_with_an_export_and_its_path_does_not(models, tmp_path, capsys):
    detector, model = tmp_path / "ann" / "detr", shutil.copytree(models / "coref", tmp_path / "model")
    save_tiny_detector(detector, "detr")
    write_json(
        detector / "config.json", read_json(detector / "config.json") | {"_name_or_path": str(detector)}
    )
    (detector / "notes.json").write_text(f"about {detector}")
    detect = SETTINGS.detect.model_copy(update={"model": str(detector), "short_side": 64})
    info = read_json(model / "model.json") | {"detect": detect.model_dump()}
    info["settings"]["box_finder"] = None
    write_json(model / "model.json", info)
    dialog = Dialog(["A man has a dog.", "Is it wet?"], picture=Image.new("RGB", (64, 64), "red"))
    expected = Resolver(model).resolve(dialog)

    assert run_command(capsys, "export", tmp_path / "first", "--model", model).code == 0
    shutil.rmtree(detector)
    assert run_command(capsys, "export", tmp_path / "second", "--model", tmp_path / "first").code == 0
    shutil.rmtree(tmp_path / "first")
    files = [one for one in (tmp_path / "second").rglob("*") if one.is_file()]
    assert not [one for one in files if str(tmp_path).encode() in one.read_bytes()]
    assert Resolver(tmp_path / "second").resolve(dialog) == expected
    shared = read_info(tmp_path / "second", CorefInfo).detect
    assert detect.serves(shared) and not SETTINGS.detect.model_copy(update={"short_side": 64}).serves(shared)


def test_a_packaged_ranker_takes_the_users_answers_only_from_the_workspace(models, tmp_path, monkeypatch):
    import mlflow.pyfunc

    save_packaged(models / "dialog", tmp_path / "packaged", "")
    assert " /" not in (tmp_path / "packaged" / "MLmodel").read_text()
    monkeypatch.chdir(tmp_path)
    served = mlflow.pyfunc.load_model(str(tmp_path / "packaged")).predict([{"turns": ["What is my code?"]}])
    assert [one["text"] for one in served["answers"][0]] == ["yes"]
    workspace = folder_workspace(tmp_path / "workspace")
    shutil.copytree(models / "dialog", workspace.output("train_dialog", "main"))
    monkeypatch.chdir(workspace.root)
    assert answers(tmp_path / "packaged") == {"yes", "884213"}


def test_mlflow_gets_neither_predictions_nor_paths(tmp_path):
    tracker = Tracker(folder_workspace(tmp_path / "workspace"))
    for name in ("scores.json", "details/predictions.json"):
        write_json(tmp_path / "scored" / name, {})
    settings = {"encoder": "team/bert", "detect": {"model": "/home/ann/detr", "weights": "~/mine.pt"}}
    with tracker.start("coref", "main", False, settings, {}) as run:
        run.attach(tmp_path / "scored")
    assert [one.path for one in tracker.client.list_artifacts(run.id)] == ["scores.json"]
    assert set(tracker.client.get_run(run.id).data.params.values()) == {
        "team/bert",
        ".../detr",
        ".../mine.pt",
    }


def test_only_the_published_files_name_makes_a_dialog_published(tmp_path):
    DIALOGS.write_shards(tmp_path / "dialogs" / "train", "visdial_1.0_train", [PUBLISHED])
    for name in ("dialogs", "visdial_1.0_train-mine"):
        DIALOGS.write_shards(tmp_path / "dialogs" / "train", name, [OWN])
    assert list(filter(publication_check(tmp_path), [OWN, PUBLISHED])) == [PUBLISHED]


def test_common_words_fill_the_matchers_list_after_the_published_ones():
    words = shareable_words([PUBLISHED])
    assert words[:4] == ["is", "it", "sunny", "yes"] and {"door", "2", "?", "giraffe"} < set(words)
    assert len(set(words)) == len(words) == 6000
