import shutil
from pathlib import Path

import pytest

from tests.models.tiny import SETTINGS
from viscoref._errors import ResourceError, SettingsError
from viscoref.pipelines.parcels import Parcel
from viscoref.pipelines.storage import Storage


@pytest.fixture
def driver(tmp_path, monkeypatch):
    for name in ("outputs/shards/0", "my model/config.json"):
        (tmp_path / "driver" / name).parent.mkdir(parents=True)
        (tmp_path / "driver" / name).write_text("first")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path / "driver")
    return tmp_path / "driver"


def test_another_node_needs_nothing_of_the_drivers_disk(driver, tmp_path):
    settings = SETTINGS.train_coref.model_copy(update={"encoder": "./my model"})
    parcel = Parcel([driver / "outputs" / "shards", settings], Storage.at(tmp_path / "storage"), "head")
    assert parcel.open("head")[0] == driver / "outputs" / "shards"
    shutil.rmtree(driver)
    folder, settings = parcel.open("other")
    assert (folder / "0").read_text() == Path(settings.encoder, "config.json").read_text() == "first"


def test_a_new_version_replaces_the_old_one_in_storage_and_on_the_node(driver, tmp_path):
    file = driver / "outputs" / "shards" / "0"
    for text in ("first", "later"):
        file.write_text(text)
        copy = Parcel(file, Storage.at(tmp_path / "storage"), "head").open("other")
        assert (copy.parent.name, copy.read_text()) == ("shards", text)
    assert [len(list((tmp_path / place).rglob("0"))) for place in ("storage", "cache")] == [1, 1]


def test_without_storage_a_worker_says_what_it_cannot_see(driver):
    parcel = Parcel(driver / "outputs" / "shards", None, "head")
    shutil.rmtree(driver / "outputs")
    with pytest.raises(ResourceError, match="set VISCOREF_STORAGE"):
        parcel.open("other")


@pytest.mark.parametrize("place", ["s3://", "ftp://host/folder"])
def test_other_kinds_of_storage_are_refused(place):
    with pytest.raises(SettingsError, match="neither a folder nor s3"):
        Storage.at(place)
