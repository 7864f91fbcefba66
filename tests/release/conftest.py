"""A small workspace that the first release made with its own code, taken from git history."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.models.tiny import save_tiny_bert, save_tiny_detector
from tests.release.installing import RELEASE, install_release
from tests.survey.simulated import rows_of, save, write_visdial
from tests.workspaces import change
from viscoref.core.paths import Workspace
from viscoref.survey.keys import read_keys


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Beside it are the release's own results for `use_models.py` and `adjudicate`.

    VISCOREF_TEST_RELEASE names a folder in which to keep it between runs.
    """
    folder = Path(os.environ.get("VISCOREF_TEST_RELEASE") or tmp_path_factory.mktemp("release"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISCOREF_WORKERS", "1")
        patch.setenv("VISCOREF_GPUS", "0")
        if not (folder / "untouched").exists():
            build(folder)
            shutil.copytree(folder / "workspace", folder / "untouched", symlinks=True)
        # At the same path, which the release's MLflow store has recorded.
        shutil.rmtree(folder / "workspace")
        yield Workspace.at(shutil.copytree(folder / "untouched", folder / "workspace", symlinks=True))


def build(folder):
    site, root = folder / "site", folder / "workspace"
    if not install_release(site):
        pytest.skip(f"needs commit {RELEASE} in git history")

    def python(*arguments, cwd=root):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, "-P", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=1800)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert python("-c", "import viscoref; print(viscoref.__file__)", cwd=folder).startswith(str(site))
    python("-m", "viscoref", "init", root, cwd=folder)
    save_tiny_bert(root / "tiny" / "bert")
    save_tiny_detector(root / "tiny" / "detector", "conditional_detr")
    sizes = {"train_pictures": 8, "evaluation_pictures": 10, "ranking_dialogs": 120, "coref_dialogs": 100}
    training = {"encoder": "tiny/bert", "layers": None, "steps": 2, "validate_every": 100, "batch_size": 2}
    change(
        root,
        acquire={"demo": {"seed": 0, **sizes}},
        options={"holdout_dialogs": 2},
        detect={"model": "tiny/detector", "short_side": 64},
        # With so low a threshold even an untrained resolver links pronouns.
        train_coref=training | {"link_threshold": 0.02, "caption_guess_dialogs": 50},
        train_dialog=training | {"max_positions": 128, "options_per_round": 4},
    )
    python("-m", "viscoref", "retrain")
    python("-m", "viscoref", "survey", write_visdial(folder / "to-survey.json"))
    for worker in ("ann", "bo", "cy"):
        save(root / "surveys" / "answers" / f"{worker}.csv", rows_of(read_keys(root / "surveys"), worker))
    python("-m", "viscoref", "adjudicate", "--out", folder / "labels")
    results = json.loads(python(Path(__file__).with_name("use_models.py")))
    (folder / "results.json").write_text(json.dumps(results))
