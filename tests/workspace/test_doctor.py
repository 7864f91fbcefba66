import socket

from tests.cli.running import run_command
from tests.workspaces import folder_workspace
from viscoref.core.model_info import READY_MODELS, CorefInfo, write_info
from viscoref.workspace.doctor import examine


def test_the_encoder_that_is_checked_is_that_of_the_ready_model_to_start_from(tmp_path, monkeypatch):
    workspace = folder_workspace(tmp_path / "own", run={"dialog": []}, train_coref={"start_from": "ready"})
    ours = workspace.settings.train_coref
    theirs = ours.model_copy(update={"encoder": "some/other"})
    info = CorefInfo(synthetic=False, detect=workspace.settings.detect, settings=theirs, negatives=[])
    write_info(tmp_path, info)
    monkeypatch.setitem(READY_MODELS, "ready", tmp_path)
    checked = [one.message.split()[0] for one in examine(workspace) if one.check == "weights"]
    assert "some/other" in checked and ours.encoder not in checked


def test_what_was_not_tried_is_not_ok(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    named = {"train_coref": {"encoder": "plausible/name"}, "train_dialog": {"encoder": "empty"}}
    workspace = folder_workspace(tmp_path, acquire={"source": "download"}, **named)
    (tmp_path / "empty").mkdir()
    found = {one.check if one.check == "data" else one.message.split()[0]: one for one in examine(workspace)}
    assert [found[name].status for name in ("data", "plausible/name", "empty")] == [
        "untried",
        "untried",
        "error",
    ]


def test_a_dead_tracking_server_stops_a_run_before_any_stage(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(folder_workspace(tmp_path, acquire={"source": "demo"}).root)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        findings = run_command(capsys, "doctor", "--json").out
        error = run_command(capsys, "run", "train").error
    assert "MLflow can't be used" in findings and "check MLFLOW_TRACKING_URI" in error
    assert not (tmp_path / "outputs").exists()
