"""Settings that are read when a resolver is used don't train it again."""

import shutil

import pytest

from tests.workspaces import change
from viscoref.core.files import file_digest, remove
from viscoref.core.manifest import read_manifest, write_manifest
from viscoref.core.model_info import CorefInfo, read_info
from viscoref.stages import train_coref

USE = {"box_finder": None, "further_antecedent_threshold": 0.7}


class Trains(Exception):
    pass


@pytest.fixture
def root(tiny_run, tmp_path, monkeypatch):
    def build_task(*_):
        raise Trains

    monkeypatch.setattr(train_coref, "build_task", build_task)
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


@pytest.mark.parametrize("changed", ["ingest/manifest.json", "code/train_coref"])
def test_new_data_or_code_trains(changed, root):
    path = root / "outputs" / changed
    path.parent.mkdir(exist_ok=True)
    path.write_text('{"format": 1, "digest": "other", "synthetic": true, "summary": {}}')
    with pytest.raises(Trains):
        train_coref.run(change(root, train_coref=USE), "main")
