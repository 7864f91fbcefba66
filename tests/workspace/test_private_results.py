import os
import stat
from pathlib import Path

import pytest

from tests.corpora.samples import save_lines
from tests.workspaces import folder_workspace, run_stages
from viscoref.pipelines.runtime.storage import Storage, jobs_area, shared_storage
from viscoref.pipelines.submission.sending import send_workspace
from viscoref.pipelines.submission.ticket import Area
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


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o644, 0o755), (0o640, 0o750), (0o600, 0o700)])
def test_a_storage_folder_is_as_private_as_the_data(workspace, tmp_path, monkeypatch, file_mode, folder_mode):
    (workspace.data / "dialogs.jsonl").chmod(file_mode)
    storage = Storage.at(tmp_path / "storage")
    monkeypatch.setenv("VISCOREF_STORAGE", storage.uri)
    monkeypatch.chdir(workspace.data)  # any folder of the workspace will do
    prepare(workspace)
    (shared_storage(workspace) / "shard").write(b"")
    area = Area(jobs_area(storage, workspace.key))
    remote = Path(send_workspace(workspace, [], False, storage, area).remote["url"])

    for folder in (area.storage.folder, shared_storage(workspace).folder):
        assert stat.S_IMODE(folder.stat().st_mode) == folder_mode
    assert remote.parent == (storage.folder if file_mode == 0o644 else area.storage.folder)
    assert stat.S_IMODE(area.storage.folder.parent.stat().st_mode) == 0o755  # other people's workspaces


@pytest.mark.slow
def test_a_run_on_a_private_file_writes_private_files(workspace):
    (workspace.data / "dialogs.jsonl").chmod(0o600)
    assert reproduce(workspace, ["acquire"]) == 0
    assert {one.stat().st_mode & 0o077 for one in workspace.output("").rglob("*")} == {0}
