"""What can go wrong before a job starts. tests/faults has the cluster."""

import pytest

from tests.faults.servers import free_ports
from tests.workspaces import viscoref
from viscoref._workspace.creating import create_workspace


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
