import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from ruamel.yaml import YAML

from tests.cli.running import run_command
from tests.corpora import samples
from tests.workspaces import change, dvc, folder_workspace, viscoref
from viscoref.core.built_in_variants import built_in_variants
from viscoref.core.paths import Workspace
from viscoref.core.provenance import commit_of, git
from viscoref.core.settings import TASKS
from viscoref.workspace.creating import create_workspace
from viscoref.workspace.running import prepare

CHECKOUT = Path(__file__).parents[2]


def stages_of(root):
    return [entry.get("do", entry) for entry in YAML(typ="safe").load(root / "dvc.yaml")["stages"].values()]


@pytest.mark.parametrize("profile", ["demo", "quick", "cpu", "full"])
def test_each_profile_makes_a_sound_workspace(tmp_path, capsys, monkeypatch, profile):
    assert run_command(capsys, "init", tmp_path / "new", "--profile", profile).code == 0
    monkeypatch.chdir(tmp_path / "new" / "data")
    assert Workspace.find().settings.profile == profile
    assert commit_of(tmp_path / "new") and not git(tmp_path / "new", "status", "--porcelain")
    findings = run_command(capsys, "doctor", "--json").json
    assert {finding["check"] for finding in findings} >= {"settings", "data", "weights", "disk", "resources"}


def test_the_dag_is_the_checkouts_without_its_source_files(tmp_path):
    folder_workspace(tmp_path)
    for ours, theirs in zip(stages_of(tmp_path), stages_of(CHECKOUT)[1:], strict=True):
        assert ours | {"deps": None} == theirs | {"deps": None}
        assert ours["deps"] == [path for path in theirs["deps"] if not path.startswith("outputs/code/")]
    change(tmp_path, run={"coref": ["main", "text_only"], "dialog": []})
    names = dvc(tmp_path, "stage", "list", "--name-only").stdout.split()
    assert "train_coref@text_only" in names and not any("dialog" in name for name in names)


def test_data_is_read_in_place_and_doctor_names_what_it_lacks(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mes données").mkdir()
    assert "holds no data files" in run_command(capsys, "init", "new", "--data", "mes données").error
    assert not (tmp_path / "new").exists()
    samples.save_json(tmp_path / "mes données" / "visdial_1.0_val.json", samples.visdial())
    run_command(capsys, "init", "new", "--data", "mes données")
    assert "already has dvc.yaml" in run_command(capsys, "init", "new").error
    monkeypatch.chdir("new")
    assert (Workspace.find().data, Workspace.find().settings.profile) == (tmp_path / "mes données", "cpu")
    done = run_command(capsys, "doctor")
    assert done.code == 1 and "lacks visdial_1.0_train.json; add that, or set run.dialog to []" in done.out


def test_init_refuses_a_folder_whose_outputs_a_run_would_delete(tmp_path, capsys):
    (tmp_path / "outputs" / "ingest").mkdir(parents=True)
    (tmp_path / "outputs" / "ingest" / "thesis.txt").write_text("mine")
    assert "already has files in outputs/" in run_command(capsys, "init", tmp_path).error
    assert [path.name for path in tmp_path.rglob("*.*")] == ["thesis.txt"]


@pytest.mark.parametrize("profile", ["demo", "full"])
def test_a_listed_built_in_variant_is_written_out_with_all_its_settings(profile, tmp_path):
    create_workspace(tmp_path, profile, None)
    listed = {task: list(built_in_variants(task, profile)) for task in TASKS}
    before = change(tmp_path, run=listed)
    expected = {(task, name): before.settings.variant(task, name) for task in TASKS for name in listed[task]}
    prepare(before)
    params, after = YAML(typ="safe").load(tmp_path / "params.yaml"), Workspace.at(tmp_path).settings
    for (task, name), settings in expected.items():
        assert after.variant(task, name) == settings
        assert {*params["variants"][task][name], *params[f"train_{task}"]} >= set(settings.model_dump())
    assert "&" not in (tmp_path / "params.yaml").read_text()


def test_params_has_every_setting_of_its_two_systems_and_of_no_other():
    params, settings = YAML(typ="safe").load(CHECKOUT / "params.yaml"), Workspace.at(CHECKOUT).settings
    for section in params.keys() - {"format", "profile"}:
        assert set(params[section]) == set(getattr(settings, section).model_dump()), section


def test_run_refuses_before_it_starts_anything(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "viscoref init" in run_command(capsys, "run").error
    run_command(capsys, "init", ".")
    assert "no stage 'detec'" in run_command(capsys, "run", "detec").error
    with FileLock(tmp_path / ".viscoref" / "run.lock"):
        assert "another run" in run_command(capsys, "run").error
    change(tmp_path, run={"dialog": []})
    assert "train_dialog has no variant" in run_command(capsys, "run", "train_dialog").error
    change(tmp_path, train_coref={"step": 3})
    assert "did you mean steps?" in run_command(capsys, "run").error
    assert not (tmp_path / "outputs").exists()


@pytest.mark.heavy
def test_resolver_data_alone_runs_and_linked_folders_are_looked_into(tmp_path):
    workspace = folder_workspace(tmp_path / "new", run={"dialog": []})
    (tmp_path / "linked").mkdir()
    (workspace.data / "linked").symlink_to(tmp_path / "linked")
    samples.save_lines(workspace.data / "train.vispro.jsonlines", [samples.vispro()])
    viscoref(workspace.root, "run", "analyse")
    samples.save_lines(tmp_path / "linked" / "dialogs.jsonl", [samples.own_dialog()])
    assert "the ranker is switched off" in viscoref(workspace.root, "run", "options").stderr


def test_help_loads_nothing_heavy():
    heavy = {"torch", "ray", "apache_beam", "mlflow", "numpy"}
    script = f"import sys, viscoref.cli.main; print(*{heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"\n"
