import os
import stat

import pytest

from tests.corpora.samples import save_lines
from tests.workspaces import folder_workspace, run_stages
from viscoref.workspace.running import prepare, reproduce


@pytest.fixture
def workspace(tmp_path):
    before = os.umask(0o022)
    workspace = folder_workspace(tmp_path / "workspace")
    save_lines(workspace.data / "dialogs.jsonl", [{"turns": ["What is my code?", "884213"]}])
    yield workspace
    os.umask(before)


def folders_modes(workspace):
    return {stat.S_IMODE((workspace.root / one).stat().st_mode) for one in ("outputs", ".viscoref", ".dvc")}


def test_results_are_closed_to_those_who_cannot_read_the_data_and_to_no_others(workspace):
    (workspace.data / ".dialogs.swp").touch(0o600)
    prepare(workspace)
    run_stages(workspace, "acquire")
    assert folders_modes(workspace) == {0o755}
    (workspace.data / "dialogs.jsonl").chmod(0o640)
    run_stages(workspace, "acquire")  # as under a plain `dvc repro`
    assert folders_modes(workspace) == {0o750}
    workspace.data.chmod(0o700)
    prepare(workspace)  # though no stage is out of date
    assert folders_modes(workspace) == {0o700}


@pytest.mark.slow
def test_a_run_on_a_private_file_writes_private_files(workspace):
    (workspace.data / "dialogs.jsonl").chmod(0o600)
    assert reproduce(workspace, ["acquire"]) == 0
    assert {one.stat().st_mode & 0o077 for one in workspace.output("").rglob("*")} == {0}
