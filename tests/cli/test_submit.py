"""What can go wrong before a job starts. tests/faults has the cluster."""

from importlib.util import find_spec

import pytest

from tests.faults.servers import free_ports
from tests.workspaces import viscoref
from viscoref.core.errors import SettingsError
from viscoref.pipelines.runtime.storage import Storage, jobs_area
from viscoref.pipelines.submission import job
from viscoref.pipelines.submission.ticket import Area, Ticket
from viscoref.workspace.creating import create_workspace


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["submit"], "needs --address and --storage"),
        (["submit", "--address", "127.0.0.1:6379", "--storage", "."], "no address of Ray's dashboard"),
        (["submit", "--address", "http://127.0.0.1:{port}", "--storage", "."], "can't be used"),
        (["submit", "typo", "--address", "http://127.0.0.1:{port}", "--storage", "."], "no stage 'typo'"),
        (["attach"], "no job was submitted"),
    ],
)
def test_each_gets_one_line(tmp_path, monkeypatch, arguments, cause):
    create_workspace(tmp_path, "demo", None)
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    (port,) = free_ports(1)
    (line,) = viscoref(tmp_path, *(one.format(port=port) for one in arguments), status=1).stderr.splitlines()
    assert cause in line


@pytest.mark.skipif(
    bool(find_spec("dvc_gs")), reason="needs a machine without DVC's plugin for Google's buckets"
)
def test_a_head_without_the_remotes_plugin_stops_before_any_stage(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("VISCOREF_STORAGE", "")  # restores it after the job has set it
    storage = Storage.at(tmp_path)
    ticket = Ticket([], False, {}, {}, None, [], {"url": "gs://bucket/dvc"}, {}, {})
    ticket.save(Area(jobs_area(storage, "workspace")).ticket("job"))
    with pytest.raises(SettingsError, match=r"extra \[gs\] on the cluster's head"):
        job.run(storage, "workspace", "job")
