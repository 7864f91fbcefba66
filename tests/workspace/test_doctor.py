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
