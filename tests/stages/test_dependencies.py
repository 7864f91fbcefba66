"""dvc.yaml lists what each stage's result depends on, and no more."""

import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from viscoref.core import source_code
from viscoref.core.source_code import imported_code_digest, imported_modules, recipe_digest, source_file

CHECKOUT = Path(__file__).parents[2]
STAGES = {
    name: one.get("do", one) for name, one in YAML(typ="safe").load(CHECKOUT / "dvc.yaml")["stages"].items()
}
# What `run_stage` hands to a stage.
HANDED_IN = {"acquire": ["viscoref.demo.corpus"], "report": ["viscoref.report.page"]}


def listed(stage):
    return [CHECKOUT / path for path in STAGES[stage]["deps"] if not path.startswith(("outputs/", "$"))]


def imported(stage):
    roots = (f"viscoref.stages.{stage}", *HANDED_IN.get(stage, []))
    return {source_file(module) for root in roots for module in imported_modules(root)}


def stages_that_watch(path):
    assert (CHECKOUT / path).exists()
    return {stage for stage in STAGES if any((CHECKOUT / path).is_relative_to(one) for one in listed(stage))}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_lists_the_source_that_it_imports(stage):
    files, entries = imported(stage), listed(stage)
    assert [file for file in files if not any(map(file.is_relative_to, entries))] == []
    assert [entry for entry in entries if not any(file.is_relative_to(entry) for file in files)] == []


@pytest.mark.parametrize(
    ("path", "stages"),
    [
        ("pipelines/training/coref.py", {"train_coref"}),
        ("pipelines/training/dialog.py", {"train_dialog"}),
        ("models/coref/targets.py", {"train_coref", "evaluate_coref", "baselines"}),
        ("models/dialog/targets.py", {"train_dialog", "evaluate_dialog", "baselines"}),
        ("viscoref/cli/use.py", set()),
    ],
)
def test_an_edit_reruns_only_the_stages_that_it_bears_on(path, stages):
    assert stages_that_watch(path) == stages


def test_options_tracks_each_setting_that_it_reads():
    source = (CHECKOUT / "stages" / "options.py").read_text()
    assert set(re.findall(r"workspace\.settings\.([\w.]+)", source)) == set(STAGES["options"]["params"])


def test_unfinished_training_is_kept_after_an_edit_that_cannot_change_it(tmp_path, monkeypatch):
    folders = {
        name: shutil.copytree(one, tmp_path / name) for name, one in source_code.source_folders().items()
    }
    monkeypatch.setattr(source_code, "source_folders", lambda: folders)

    def digest_after_editing(module):
        with source_file(module).open("a") as file:
            file.write("HELP = 'other words'\n")
        return imported_code_digest.__wrapped__("viscoref.stages.train_dialog")

    first = digest_after_editing("viscoref.cli.use")
    assert first == digest_after_editing("viscoref.cli.workspace")
    assert first == digest_after_editing("viscoref.pipelines.training.coref")
    assert first != digest_after_editing("viscoref.models.dialog.negatives")


def test_a_module_that_has_moved_is_an_error():
    with pytest.raises(ModuleNotFoundError, match=r"viscoref\.pipelines\.detect"):
        recipe_digest(None, ["models.vision", "pipelines.detect"], [])
