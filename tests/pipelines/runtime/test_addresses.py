import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.models.tiny import SETTINGS
from viscoref.core.errors import ResourceError, SettingsError
from viscoref.pipelines.runtime.addresses import Address, addresses_in, with_local_paths
from viscoref.pipelines.runtime.storage import Storage


@pytest.fixture
def driver(tmp_path, monkeypatch):
    for name in ("outputs/shards/0", "my model/config.json"):
        (tmp_path / "driver" / name).parent.mkdir(parents=True)
        (tmp_path / "driver" / name).write_text("first")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path / "driver")
    return tmp_path / "driver"


def for_another_node(path):
    return Address.shared(path, Storage.at(Path.cwd().parent / "storage"), iter(["head", "other"]).__next__)


def test_the_drivers_own_node_reads_in_place(driver, tmp_path):
    assert (
        Address.shared(driver / "outputs", Storage.at(tmp_path / "storage"), str).local == driver / "outputs"
    )


def test_another_node_needs_nothing_of_the_drivers_disk_and_keeps_its_own_folders(driver, tmp_path):
    settings = SETTINGS.train_coref.model_copy(update={"encoder": "./my model", "teacher_encoder": "on/hub"})
    shards, named = for_another_node(driver / "outputs" / "shards"), addresses_in(settings, for_another_node)
    os.chdir(tmp_path)
    shutil.rmtree(driver)
    local = with_local_paths(settings, named)
    assert (shards.local / "0").read_text() == Path(local.encoder, "config.json").read_text() == "first"
    assert {one.stat().st_mode & 0o077 for one in tmp_path.glob("cache/*/copies/*/")} == {0}
    assert local.teacher_encoder == "on/hub" and Path.cwd() == tmp_path


def test_the_home_folder_is_the_drivers(driver, monkeypatch):
    monkeypatch.setenv("HOME", str(driver))
    settings = SETTINGS.train_coref.model_copy(update={"encoder": "~/my model"})
    named = addresses_in(settings)
    monkeypatch.setenv("HOME", "/")
    assert with_local_paths(settings, named).encoder == str(driver / "my model")


def test_a_new_version_replaces_the_old_one_in_storage_and_on_the_node(driver, tmp_path):
    file = driver / "outputs" / "shards" / "0"
    for text in ("first", "later"):
        file.write_text(text)
        copy = for_another_node(file).local
        assert (copy.parent.name, copy.read_text()) == ("shards", text)
    assert [len(list((tmp_path / place).rglob("0"))) for place in ("storage", "cache")] == [1, 1]


def test_without_storage_a_worker_says_what_it_cannot_see(driver):
    address = Address.shared(driver / "outputs" / "shards", None, str)
    shutil.rmtree(driver / "outputs")
    with pytest.raises(ResourceError, match="set VISCOREF_STORAGE"):
        _ = address.local


@pytest.mark.parametrize("place", ["s3://", "gs://", "ftp://host/folder"])
def test_other_kinds_of_storage_are_refused(place):
    with pytest.raises(SettingsError, match="neither a folder nor s3"):
        Storage.at(place)


def test_a_google_bucket_that_refuses_is_named(monkeypatch):
    requests = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            with pytest.raises(ResourceError, match=r"(?s)^gs://bucket/a/b can't be used.*Google's"):
                (Storage.at("gs://bucket/a/") / "b").read()
        finally:
            server.shutdown()
    assert "/b/bucket/o/a%2Fb" in requests[0][0] and requests[0][1] is None
