import shutil
from dataclasses import replace

import pytest
from PIL import Image

from tests.corpora import samples
from tests.models.coref.resolving import made_up
from tests.stages.pointer_only import with_pointer_only
from tests.workspaces import folder_workspace, run_stages
from viscoref.core.files import read_json
from viscoref.core.manifest import read_manifest
from viscoref.corpora.boxes import GOLD_BOXES
from viscoref.corpora.coco import CLASS_IDS
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.pipelines.data.coref_data import evaluation_dialogs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.data.training_objects import TrainingObjects
from viscoref.stages import evaluate_coref


def test_cocos_classes_go_to_training_dialogs_that_have_no_objects_and_to_no_others(tmp_path):
    workspace, unlabelled = folder_workspace(tmp_path), samples.vispro()
    del unlabelled["object_detection"]
    samples.save_json(workspace.data / "instances_train2014.json", samples.instances())
    samples.save_lines(workspace.data / "test.vispro.1.1.jsonlines", [unlabelled])
    run_stages(workspace, "acquire", "ingest", "detect")
    ingested, store = workspace.output("ingest"), RegionStore(workspace.output("detect"))

    [dialog] = COREF_DIALOGS.read_folder(ingested / "coref" / "test")
    given, own, unknown = TrainingObjects(ingested, store).added_to(
        [dialog, replace(dialog, objects=[CLASS_IDS["bus"]]), made_up("7", "a cat")]
    )
    assert given.objects and set(given.objects) <= {CLASS_IDS["person"], CLASS_IDS["dog"]}
    assert (own.objects, unknown.objects) == ([CLASS_IDS["bus"]], None)
    assert [one.objects for one in evaluation_dialogs(ingested, "test", store)] == [None]


def test_a_bad_box_is_reported_and_its_dialog_is_kept(tmp_path, capfd):
    workspace, bad = folder_workspace(tmp_path), samples.boxed_vd_ref(2)
    bad["image_ref"][0]["w"] = -1
    samples.save_lines(workspace.data / "vd-ref.jsonlines", [samples.boxed_vd_ref(1), bad, samples.vd_ref(3)])
    run_stages(workspace, "acquire", "ingest")
    assert "the boxes of 1 dialog in vd-ref.jsonlines can't be read" in capfd.readouterr().err
    assert len(list(GOLD_BOXES.read_folder(workspace.output("ingest") / "boxes"))) == 1
    assert len(list(COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref" / "train"))) == 3


def test_without_the_setting_an_instances_file_is_passed_over_with_a_warning(tmp_path, capfd):
    workspace = folder_workspace(tmp_path, acquire={"source": "folder", "coco_objects": False})
    samples.save_json(workspace.data / "instances_default.json", {"images": "of another kind"})
    samples.save_lines(workspace.data / "dialogs.jsonl", [samples.own_dialog()])
    assert list(run_stages(workspace, "acquire", "ingest")) == ["dialogs"]
    assert "instances_default.json is not read" in capfd.readouterr().err


@pytest.mark.usefixtures("shared_ray")
def test_evaluation_scores_the_boxes_of_pictures_that_have_their_size(tiny_run, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("VISCOREF_WORKERS", "1")
    detect = tiny_run.settings.detect.model_dump()
    workspace = folder_workspace(
        tmp_path / "workspace", detect=detect, evaluate_coref={"protocols": ["caption"]}
    )
    samples.save_lines(workspace.data / "test.vispro.1.1.jsonlines", [samples.vispro()])
    shutil.copytree(tiny_run.output("train_coref"), workspace.output("train_coref"))
    # The second is too small for the box that was drawn on it.
    sizes = {f"COCO_val2014_{number:012d}.jpg": size for number, size in ((8, (110, 70)), (9, (40, 40)))}
    for name, size in sizes.items():
        Image.new("RGB", size, "red").save(workspace.data / name)
    boxed = [samples.boxed_vd_ref(number) | {"image": name} for number, name in enumerate(sizes)]
    samples.save_lines(workspace.data / "vd-ref-boxed.jsonlines", boxed)
    run_stages(workspace, "acquire", "ingest", "detect")
    evaluate_coref.run(workspace, "main")
    folder = workspace.evaluation("coref", "main")
    summary, boxes = read_manifest(folder).summary, read_json(folder / "scores.json")["boxes"]
    assert (summary["dialogs_with_boxes"], summary["with_scaled_picture"]) == (1, 1)
    assert "pictures were scaled down" in capfd.readouterr().err
    # The gold box covers 65% of the picture.
    assert (boxes["pronouns"]["gold"], boxes["pronouns"]["whole_picture"]) == (1, 100)

    monkeypatch.delenv("VISCOREF_WORKERS")
    with_pointer_only(workspace)
    evaluate_coref.run(workspace, "main")
    assert read_json(folder / "scores.json")["boxes"]["pronouns"]["gold"] == 1
