"""Neither test data nor settings that are read at a model's use train it again."""

import shutil
from dataclasses import replace

import pytest

from tests.workspaces import change
from viscoref.core.files import file_digest, remove
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.model_info import CorefInfo, read_info
from viscoref.corpora.picture_files import PICTURE_FILES
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS, shards
from viscoref.stages import train_coref, train_dialog

USE = {"box_finder": None, "further_antecedent_threshold": 0.7}


class Trains(Exception):
    pass


@pytest.fixture
def root(tiny_run, tmp_path, monkeypatch):
    def build_task(*_):
        raise Trains

    monkeypatch.setattr(train_coref, "build_task", build_task)
    monkeypatch.setattr(train_dialog, "build_task", build_task)
    return shutil.copytree(tiny_run.root, tmp_path / "copy", symlinks=True)


@pytest.mark.parametrize("previous", ["in DVC's cache", "from an earlier release"])
def test_the_model_keeps_its_weights_and_takes_the_new_values(previous, root):
    workspace = change(root, train_coref=USE)
    model = workspace.output("train_coref", "main")
    weights = {path.name: file_digest(path) for path in model.glob("*.safetensors")}
    if previous == "in DVC's cache":
        remove(model)
    else:
        write_manifest(model, True, read_manifest(model).summary | {"recipe": None})
    train_coref.run(workspace, "main")
    assert read_info(model, CorefInfo).settings.model_dump(include=set(USE)) == USE
    assert weights and weights == {name: file_digest(model / name) for name in weights}


def test_a_variant_with_values_of_its_own_is_kept_when_the_sections_change(root):
    own = read_info(root / "outputs/train_coref/main", CorefInfo).settings.model_dump(include=set(USE))
    workspace = change(root, train_coref=USE, variants={"coref": {"main": own}})
    train_coref.run(workspace, "main")
    assert (
        read_info(workspace.output("train_coref", "main"), CorefInfo).settings.box_finder == own["box_finder"]
    )


@pytest.mark.parametrize("changes", [USE | {"steps": 11}, {}])
def test_any_other_setting_or_a_forced_run_trains(changes, root):
    with pytest.raises(Trains):
        train_coref.run(change(root, train_coref=changes), "main")


def test_new_code_trains(root):
    (root / "outputs" / "code").mkdir()
    (root / "outputs" / "code" / "train_coref").write_text("other")
    with pytest.raises(Trains):
        train_coref.run(change(root, train_coref=USE), "main")


def rewrite_shard(root, part, table, edit):
    shard, stage = shards(root / "outputs" / part)[0], root / "outputs" / part.partition("/")[0]
    table.write(shard, edit(table.read(shard)))
    write_manifest(stage, True, read_manifest(stage).summary)


@pytest.mark.parametrize(
    ("stage", "table", "test", "train"),
    [
        (train_coref, COREF_DIALOGS, "ingest/coref/test", "ingest/coref/train"),
        (train_dialog, DIALOGS, "options/val", "options/train"),
    ],
)
def test_training_data_trains_and_test_data_does_not(stage, table, test, train, root):
    rewrite_shard(root, test, table, lambda dialogs: [*dialogs, replace(dialogs[0], picture="new")])
    model = root / "outputs" / stage.__name__.rpartition(".")[2] / "main"
    before = read_manifest(model).digest
    stage.run(change(root), "main")
    assert read_manifest(model).digest == before
    rewrite_shard(root, train, table, lambda dialogs: dialogs[1:])
    with pytest.raises(Trains):
        stage.run(change(root), "main")


def test_a_test_dialog_that_the_resolver_has_trained_on_trains_it_again(root):
    learnt = list(COREF_DIALOGS.read_folder(root / "outputs/ingest/coref/train"))
    rewrite_shard(root, "ingest/coref/test", COREF_DIALOGS, lambda dialogs: dialogs + learnt)
    with pytest.raises(Trains):
        train_coref.run(change(root), "main")


def test_other_pictures_under_the_same_names_train(root):
    listing, detected = root / "outputs/acquire/pictures.parquet", root / "outputs/detect"
    PICTURE_FILES.write(listing, [replace(one, digest="other") for one in PICTURE_FILES.read(listing)])
    (detected / "other").touch()
    write_manifest(detected, True, read_manifest(detected).summary)
    with pytest.raises(Trains):
        train_dialog.run(change(root), "main")
