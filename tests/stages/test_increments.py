"""New data costs only its own work, and work for other settings is neither reused nor kept for ever."""

import shutil

import pytest
import skimage.data
from PIL import Image

from tests.corpora import samples
from tests.models.tiny import save_tiny_detector
from tests.workspaces import change, folder_workspace, run_stages, viscoref
from viscoref.core.errors import InputError
from viscoref.core.files import folder_digest
from viscoref.corpora.tables import shards
from viscoref.pipelines.data import detect
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.stages._publishing import publishing
from viscoref.workspace.cleaning import clear_work


@pytest.fixture
def workspace(tmp_path):
    workspace = folder_workspace(tmp_path / "workspace", run={"coref": [], "dialog": []})
    samples.save_lines(workspace.data / "dialogs.jsonl", [samples.own_dialog()])
    return workspace


@pytest.mark.heavy
def test_only_new_strings_are_analysed_although_dvc_removes_the_output(workspace):
    viscoref(workspace.root, "run", "analyse")
    samples.save_lines(workspace.data / "dialogs-new.jsonl", [{"caption": "a quokka", "turns": ["asleep"]}])
    assert "(2 new)" in viscoref(workspace.root, "run", "analyse").stderr
    grown = folder_digest(workspace.output("analyse"))
    assert "(0 new)" not in viscoref(workspace.root, "run", "analyse", "--force").stderr
    assert folder_digest(workspace.output("analyse")) == grown


@pytest.mark.heavy
def test_a_clone_with_a_lock_file_but_no_cache_makes_the_output_anew(workspace, tmp_path):
    viscoref(workspace.root, "run", "analyse")
    ignored = shutil.ignore_patterns("outputs", "cache", "tmp", ".viscoref")
    clone = shutil.copytree(workspace.root, tmp_path / "clone", ignore=ignored)
    assert "so all of it is made anew" in viscoref(clone, "run", "analyse").stderr
    assert folder_digest(clone / "outputs" / "analyse") == folder_digest(workspace.output("analyse"))


@pytest.mark.usefixtures("shared_ray")
def test_only_new_pictures_are_detected_unless_the_detector_changes(workspace, tmp_path, monkeypatch, capfd):
    def add(*names):
        for name in names:
            Image.fromarray(getattr(skimage.data, name)()).save(workspace.data / f"{name}.png")

    def kept():
        run_stages(workspace, "acquire", "detect")
        return [line for line in capfd.readouterr().err.splitlines() if "detected before" in line]

    monkeypatch.setattr(detect, "SHARD_PICTURES", 2)
    monkeypatch.setenv("VISCOREF_WORKERS", "1")
    model = save_tiny_detector(tmp_path / "detector", "conditional_detr")
    workspace = change(workspace.root, detect={"model": str(model), "short_side": 64})
    add("cat", "coffee", "rocket")
    assert not kept()
    add("astronaut")  # it sorts first, which must not shift the others
    (workspace.data / "rocket.png").unlink()
    assert kept() == ["2 pictures were detected before; 1 is left"]
    store = RegionStore(workspace.output("detect"))
    assert store.get("astronaut") and store.get("cat") and store.get("rocket") is None
    assert len(shards(workspace.output("detect") / "regions")) == 2
    with (model / "config.json").open("a") as config:
        config.write("\n")
    assert not kept()


def test_clean_removes_only_the_work_that_no_run_would_go_on_with(workspace):
    def stop_in_ingest(share):
        changed = change(workspace.root, ingest={"max_rejected_share": share})
        with pytest.raises(InputError):
            run_stages(changed, "acquire", "ingest")
        return {path.name for path in workspace.work.glob("ingest*")}

    (workspace.data / "dialogs-bad.jsonl").write_text("{}\n")
    (stale,) = stop_in_ingest(0.1)
    (current,) = stop_in_ingest(0.2) - {stale}
    assert stale in viscoref(workspace.root, "clean").stdout
    assert [path.name for path in workspace.work.glob("ingest*")] == [current]
    with publishing("viscoref.stages.ingest", workspace, workspace.output("running"), None, []) as work:
        assert [name for name, _ in clear_work(workspace, everything=True)] == [current]
        assert work.output.exists()
