import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

from tests.corpora import samples
from tests.models.tiny import save_tiny_detector
from tests.workspaces import change, folder_workspace, run_stages
from viscoref.core.errors import InputError
from viscoref.corpora.tables import shards
from viscoref.models.vision.load import load_detector
from viscoref.pipelines.data import detect
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import REGIONS, RegionStore
from viscoref.pipelines.runtime.finished_shards import FinishedShards
from viscoref.pipelines.runtime.storage import Storage


@pytest.mark.usefixtures("shared_ray")
def test_the_pool_stores_what_the_detector_finds_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(detect, "SHARD_PICTURES", 2)
    workspace = folder_workspace(tmp_path / "workspace")
    samples.save_lines(workspace.data / "dialogs.jsonl", [samples.own_dialog()])
    pictures = {
        name: Image.fromarray(getattr(skimage.data, name)()) for name in ("astronaut", "cat", "coffee")
    }
    for name, picture in pictures.items():
        picture.save(workspace.data / f"{name}.png")
    (workspace.data / "broken.jpg").write_bytes(b"\xff\xd8 no picture")

    with pytest.raises(InputError, match=r"1 of 4 records are bad.*broken\.jpg"):
        run_stages(workspace, "acquire", "detect")
    written = {path.name: path.stat().st_mtime_ns for path in shards(workspace.work)}
    summary = run_stages(change(workspace.root, detect={"max_rejected_share": 0.25}), "detect")

    # Only the driver reads a picture that the actor doesn't find, and it reads no other.
    files = [one for one in picture_files(workspace) if one.picture != "broken"]
    files[2], read = replace(files[2], path="only on the driver"), []
    content = (workspace.data / "coffee.png").read_bytes()
    monkeypatch.setattr(
        detect, "from_the_driver", lambda _, file: read.append(file) or partial(bytes, content)
    )
    tiny = {"model": str(save_tiny_detector(tmp_path / "tiny", "detr")), "short_side": 64}
    monkeypatch.setenv("VISCOREF_WORKERS", "1")
    settings = workspace.settings.detect.model_copy(update=tiny)
    monkeypatch.setattr(detect, "cluster_address", lambda: "a cluster")
    places = (workspace.output("acquire"), tmp_path / "regions", FinishedShards(Storage.at(tmp_path / "f")))
    assert detect.detect_all(settings, files, *places, Storage.at(tmp_path)) == [] and read == files[2:]
    assert sum(len(REGIONS.read_arrow(path)) for path in shards(tmp_path / "regions")) == 3

    # Only the bad picture was tried again.
    published = shards(workspace.output("detect") / "regions")
    assert [path.stat().st_mtime_ns == written[path.name] for path in published] == [True, True]
    assert (summary["read"], summary["kept"], summary["rejected"]) == (4, 3, 1)
    assert json.loads((workspace.output("detect") / "rejects.jsonl").read_text())["place"].endswith(
        "broken.jpg"
    )
    store = RegionStore(workspace.output("detect"))
    assert store.get("broken") is None and 17 in store.labels("cat")
    (expected,) = load_detector(workspace.settings.detect, torch.device("cpu")).detect([pictures["cat"]])
    for name in ("boxes", "scores", "class_probabilities", "features", "picture_vector"):
        np.testing.assert_allclose(
            getattr(store.get("cat"), name), getattr(expected, name), atol=2e-2, rtol=1e-2
        )
    assert sum(path.stat().st_size for path in shards(workspace.output("detect"))) < 3 * 160_000
