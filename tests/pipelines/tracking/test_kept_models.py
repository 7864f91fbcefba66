import socket

import pytest

from tests.faults.servers import mlflow_server
from tests.workspaces import folder_workspace
from viscoref.pipelines.tracking import registry


@pytest.mark.slow
def test_a_servers_champion_is_downloaded_once(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    uri, downloads, download = f"http://127.0.0.1:{port}", [], registry.download_artifacts
    for name, value in {
        "MLFLOW_TRACKING_URI": uri,
        "XDG_CACHE_HOME": tmp_path,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(
        registry, "download_artifacts", lambda uri, **to: downloads.append(uri) or download(uri, **to)
    )
    with mlflow_server(tmp_path, port):
        models = registry.Registry(folder_workspace(tmp_path / "workspace"), "coref")
        client, folders = models._client, []
        client.create_registered_model(models.name)
        for digest in ("a" * 12, "b" * 12):
            run = models._tracker.start("coref", "main", False, {}, {})
            client.log_text(run.id, digest, f"model-{digest}/weights")
            source = f"{client.get_run(run.id).info.artifact_uri}/model-{digest}"
            models.set_champion(client.create_model_version(models.name, source, run.id))
            folders += [models.folder(models.champion()) for _ in range(2)]
            folders += [registry.fetch(f"models:/{models.name}@champion", uri) for _ in range(2)]
    assert [(one / "weights").read_text() for one in folders] == ["a" * 12] * 4 + ["b" * 12] * 4
    assert len(downloads) == 4 and len(list(tmp_path.glob("viscoref/models/*/*/weights"))) == 2
