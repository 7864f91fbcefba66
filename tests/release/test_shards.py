"""What a release detected and analysed is not made again, whether its stage ended or was stopped."""

import shutil
import subprocess

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

from tests.corpora import samples
from tests.models.tiny import save_tiny_detector
from tests.workspaces import change, run_stages
from viscoref.core.paths import Workspace
from viscoref.corpora.tables import ANALYSES
from viscoref.models.vision.load import load_detector
from viscoref.pipelines.data.region_store import RegionStore

pytestmark = pytest.mark.slow
STOPS_BEFORE_PUBLISHING = "import shutil; shutil.move = lambda *_: exit(); import viscoref.__main__"


def test_a_releases_shards_are_kept_and_are_what_today_would_make(release, tmp_path, monkeypatch, capfd):
    ended, stopped = tmp_path / "ended", tmp_path / "stopped"
    release.viscoref(tmp_path, "init", ended)
    detector = {"model": str(save_tiny_detector(tmp_path / "detector", "conditional_detr")), "short_side": 64}
    change(ended, acquire={"source": "folder"}, detect=detector)
    samples.save_lines(ended / "data" / "dialogs.jsonl", [samples.own_dialog()])
    cat = Image.fromarray(skimage.data.cat())
    cat.save(ended / "data" / "cat.png")
    for stage in ("acquire", "ingest"):
        release.viscoref(ended, "stage", stage)
    for stage in ("analyse", "detect"):
        stopping = [release.command.with_name("python"), "-P", "-c", STOPS_BEFORE_PUBLISHING]
        subprocess.run([*stopping, "stage", stage], cwd=ended, check=True)
    shutil.copytree(ended, stopped, symlinks=True)
    for stage in ("analyse", "detect"):
        release.viscoref(ended, "stage", stage)
    capfd.readouterr()

    for root, strings_kept in ((ended, "(0 new)"), (stopped, "shards are kept from a stopped run")):
        workspace = Workspace.at(root)
        run_stages(workspace, "analyse", "detect")
        said = capfd.readouterr().err
        assert strings_kept in said and "1 picture was detected before; 0 are left" in said
        assert not list(workspace.work.glob("[!.]*"))

    (today,) = load_detector(workspace.settings.detect, torch.device("cpu")).detect([cat])
    kept = RegionStore(workspace.output("detect")).get("cat")
    for name in ("labels", "boxes", "scores", "class_probabilities", "features", "picture_vector"):
        np.testing.assert_allclose(getattr(kept, name), getattr(today, name), atol=2e-3, rtol=2e-3)
    analyses = list(ANALYSES.read_folder(workspace.output("analyse")))
    monkeypatch.setenv("VISCOREF_AFRESH", "1")
    run_stages(workspace, "analyse")
    assert list(ANALYSES.read_folder(workspace.output("analyse"))) == analyses
