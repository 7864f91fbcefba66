"""In a checkout, an edit to the code reruns the stages that it bears on, and no others."""

import re
import shutil
from functools import cache
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from viscoref.core import source_code
from viscoref.core.paths import Workspace
from viscoref.core.source_code import imported_code_digest, imported_modules
from viscoref.workspace.stages import run_stage

CHECKOUT = Path(__file__).parents[2]
STAGES = {
    name: one.get("do", one) for name, one in YAML(typ="safe").load(CHECKOUT / "dvc.yaml")["stages"].items()
}


@pytest.fixture(scope="module")
def stages_rerun_by(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    folders = {
        name: shutil.copytree(one, root / one.name, ignore=shutil.ignore_patterns("__pycache__"))
        for name, one in source_code.source_folders().items()
    }
    assert {one.name for one in folders.values()} == set(STAGES["code"]["deps"])

    def dependencies():
        imported_code_digest.cache_clear()
        run_stage(Workspace.at(root), "code")
        return {
            (name, (root / path).read_text())
            for name, stage in STAGES.items()
            for path in stage["deps"]
            if path.startswith("outputs/code/")
        }

    def edit(path):
        before = dependencies()
        (root / path).write_text((root / path).read_text() + "\n")
        return {name for name, _ in dependencies() - before}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source_code, "source_folders", lambda: folders)
        patch.setattr(
            source_code, "_imports_of", cache(lambda name, read=source_code._imports_of: [*read(name)])
        )
        yield edit
    imported_code_digest.cache_clear()


@pytest.mark.parametrize(
    ("path", "stages"),
    [
        ("viscoref/core/files.py", set(STAGES) - {"code"}),
        ("pipelines/training/coref.py", {"train_coref"}),
        ("pipelines/training/dialog.py", {"train_dialog"}),
        ("models/dialog/targets.py", {"train_dialog", "evaluate_dialog"}),
        ("viscoref/demo/stories.py", {"acquire"}),
        ("viscoref/report/report.css", {"report"}),
        ("viscoref/cli/main.py", set()),
    ],
)
def test_an_edit_reruns_only_the_stages_that_it_bears_on(path, stages, stages_rerun_by):
    assert stages_rerun_by(path) == stages


def test_options_tracks_each_setting_that_it_reads():
    source = (CHECKOUT / "stages" / "options.py").read_text()
    assert set(re.findall(r"workspace\.settings\.([\w.]+)", source)) == set(STAGES["options"]["params"])


def test_a_module_that_has_moved_is_an_error():
    with pytest.raises(ModuleNotFoundError, match=r"viscoref\.pipelines\.detect"):
        imported_modules("viscoref.pipelines.detect")
