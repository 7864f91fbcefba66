"""Each release's dvc.yaml and params.yaml, from git history, under the real DVC."""

import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.workspaces import change
from viscoref.core.errors import ViscorefError
from viscoref.core.files import folder_digest
from viscoref.core.paths import Workspace
from viscoref.core.settings import TASKS
from viscoref.pipelines.runtime.dvc import stages_in, tell_dvc_about_git
from viscoref.pipelines.submission.tracked import dvc_repo
from viscoref.workspace import template
from viscoref.workspace.creating import create_workspace
from viscoref.workspace.running import prepare
from viscoref.workspace.template import read_yaml, workspace_dag, write_yaml

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module", params=["50002d6", "4571ad3"])
def finished(request, tmp_path_factory):
    """DVC has recorded a file in each output."""
    root = tmp_path_factory.mktemp("released")
    for name in ("dvc.yaml", "params.yaml"):
        shown = subprocess.run(["git", "show", f"{request.param}:{name}"], cwd=CHECKOUT, capture_output=True)
        if shown.returncode:
            pytest.skip(f"needs commit {request.param} in git history")
        (root / name).write_bytes(shown.stdout)
    dag = read_yaml(root / "dvc.yaml")
    for stage in (one.get("do", one) for one in dag["stages"].values()):
        stage["deps"] = [path for path in stage["deps"] if path.startswith(("outputs/", "$"))]
    write_yaml(root / "dvc.yaml", dag)
    (root / ".dvc").mkdir()
    shutil.copy(CHECKOUT / ".dvc" / "config", root / ".dvc")
    tell_dvc_about_git(change(root, run={"coref": ["main", "text_only"]}))
    with chdir(root), dvc_repo(root) as repo:
        paths = [Path(one.fs_path) for one in (*repo.index.outs, *repo.index.deps)]
        paths += [root / "outputs" / "report" / name for name in ("index.html", "differences.json")]
        for path in (path if path.suffix else path / "manifest.json" for path in paths):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(str(path.relative_to(root)))
        repo.commit(force=True)
    return root


@pytest.fixture
def root(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "workspace")


def out_of_date(root):
    with chdir(root), dvc_repo(root) as repo:
        return set(repo.status())


def migrate(root):
    prepare(Workspace.at(root))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def every_variant(root):
    settings = Workspace.at(root).settings
    return [settings.variant(task, name) for task in TASKS for name in getattr(settings.variants, task)]


def unordered(stages):
    return {
        (name, key, str(item))
        for name, stage in stages.items()
        for key, items in stage.get("do", stage).items()
        for item in (items if isinstance(items, list) else [items])
    }


def test_it_gives_todays_files_and_reruns_nothing(root, tmp_path, capsys):
    before = every_variant(root), folder_digest(root / "outputs")
    migrate(root)
    assert not out_of_date(root)
    assert (every_variant(root), folder_digest(root / "outputs")) == before

    write_yaml(tmp_path / "today.yaml", workspace_dag())
    assert unordered(stages_in(root / "dvc.yaml")) == unordered(stages_in(tmp_path / "today.yaml"))
    params, today = (YAML(typ="safe").load(folder / "params.yaml") for folder in (root, CHECKOUT))
    assert params["format"] == today["format"]
    assert all(params[name].keys() >= own.keys() for name, own in today.items() if isinstance(own, dict))
    migrate(root)
    assert capsys.readouterr().err.count("this release's format") == 1


def test_a_variant_that_is_switched_off_meanwhile_is_not_trained_again(root):
    migrate(change(root, run={"coref": ["main"]}).root)
    change(root, run={"coref": ["main", "text_only"]})
    assert out_of_date(root) <= {"seeds"}


def test_a_users_edits_stay_and_so_does_what_was_out_of_date(root):
    edit(root / "params.yaml", "  steps: 280\n", "  # Ann: fewer did worse\n  steps: 281  # mine\n")
    edit(root / "dvc.yaml", "stages:\n", "stages:\n  # Bo's\n  mine:\n    cmd: echo\n")
    edit(root / "dvc.yaml", "outs: [outputs/options]", "outs: [outputs/options]  # keep\n    frozen: true")
    before = out_of_date(root)
    migrate(root)
    assert out_of_date(root) == before == {"train_dialog@main", "report", "mine"}
    assert "# Ann: fewer did worse\n  steps: 281  # mine\n" in (root / "params.yaml").read_text()
    dag = (root / "dvc.yaml").read_text()
    assert "# Bo's\n  mine:" in dag and "# keep\n    frozen: true" in dag


def test_it_follows_the_template_and_can_be_stopped(root, tmp_path, monkeypatch):
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(CHECKOUT / name, tmp_path)
    edit(tmp_path / "dvc.yaml", "outputs/code/train_dialog", "outputs/code/train_dialog, outputs/ingest")
    monkeypatch.setattr(template, "template_file", tmp_path.joinpath)
    released = (root / "dvc.yaml").read_bytes()
    migrate(root)
    (root / "dvc.yaml").write_bytes(released)  # it is written last
    migrate(root)
    assert "outputs/ingest" in stages_in(root / "dvc.yaml")["train_dialog"]["do"]["deps"]
    assert not out_of_date(root)


def test_a_clone_without_outputs_trains_nothing_once_it_has_them(root):
    (root / "outputs").rename(root / "elsewhere")
    migrate(root)
    shutil.copytree(root / "elsewhere", root / "outputs", dirs_exist_ok=True)
    assert out_of_date(root) <= {"report"}


@pytest.mark.parametrize("name", ["dvc.yaml", "params.yaml"])
def test_a_later_releases_file_is_refused(name, tmp_path):
    create_workspace(tmp_path, "demo", None)
    edit(tmp_path / name, "format: 2", "format: 3")
    with pytest.raises(ViscorefError, match=f"{name} has format 3, from a later release"):
        migrate(tmp_path)
