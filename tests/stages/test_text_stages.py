"""acquire, ingest, analyse and select, on Beam."""

import json
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.corpora import samples
from tests.corpora.samples import save_json, save_lines
from tests.workspaces import change, folder_workspace, run_stages, viscoref
from viscoref.core.errors import DownloadError, InputError
from viscoref.core.files import folder_digest, read_json
from viscoref.corpora.data_files import DATA_FILES
from viscoref.corpora.records import string_id
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import DIALOGS
from viscoref.pipelines.data import sources
from viscoref.pipelines.data.sources import official_sources


@pytest.fixture
def workspace(tmp_path):
    return folder_workspace(tmp_path / "work space")


def with_a_bad_dialog():
    file = samples.visdial()
    file["data"]["dialogs"].append({"image_id": 9, "caption": "a", "dialog": [{"question": 77}]})
    return file


def test_every_kind_of_file_goes_through(workspace):
    save_json(workspace.data / "visdial_1.0_train.json", samples.visdial())
    save_json(workspace.data / "visdial_1.0_val_dense_annotations.json", samples.relevance())
    save_lines(workspace.data / "train.vispro.1.1.jsonlines", [samples.vispro()])
    save_lines(workspace.data / "vd-ref.jsonlines", [samples.vd_ref()])
    save_lines(workspace.data / "dialogs.jsonl", [samples.own_dialog()])
    counts = run_stages(workspace, "acquire", "ingest")
    assert [found["kept"] for found in counts.values()] == [1, 1, 1, 2, 2]

    assert run_stages(workspace, "analyse", "select") == {"dialogs": 3, "selected": 2, "pronouns": 8}
    selected = DIALOGS.read_folder(workspace.output("select") / "dialogs")
    assert {dialog.picture for dialog in selected} == {"7", "walk"}
    statistics = read_json(workspace.output("select") / "statistics.json")
    assert (statistics["data"], statistics["by_pronoun"]["his"]) == ("real", 3)
    ((_, analysis),) = StoredStrings(workspace.output("analyse")).lookup([string_id("a man and his dog")])
    assert analysis.tags == ["DT", "NN", "CC", "PRP$", "NN"]

    before = folder_digest(workspace.output(""))
    run_stages(workspace, "acquire", "ingest", "analyse", "select")
    assert folder_digest(workspace.output("")) == before


def test_bad_records_are_set_aside_up_to_the_stated_share(workspace):
    save_json(workspace.data / "visdial_1.0_train.json", with_a_bad_dialog())
    lenient = change(workspace.root, ingest={"max_rejected_share": 0.5})
    assert run_stages(lenient, "acquire", "ingest") == {
        "visdial_1.0_train": {"read": 3, "kept": 2, "rejected": 1}
    }
    rejected = json.loads((workspace.output("ingest") / "rejects" / "visdial_1.0_train.jsonl").read_text())
    assert rejected["place"] == "dialog 3" and "index 77" in rejected["reason"]

    before = folder_digest(workspace.output("ingest"))
    with pytest.raises(InputError, match=r"1 of 3 records are bad.*ingest\.max_rejected_share$"):
        run_stages(change(workspace.root, ingest={"max_rejected_share": 0.1}), "ingest")
    assert folder_digest(workspace.output("ingest")) == before


def test_an_evaluation_file_loses_no_dialog(workspace):
    save_json(workspace.data / "visdial_1.0_val.json", with_a_bad_dialog())
    with pytest.raises(InputError, match=r"val\.json, dialog 3"):
        run_stages(change(workspace.root, ingest={"max_rejected_share": 1.0}), "acquire", "ingest")


def test_two_evaluation_files_cannot_share_a_dialog(workspace):
    for name in ("visdial_1.0_val.json", "visdial_1.0_val_more.json"):
        save_json(workspace.data / name, samples.visdial() | {"split": name})
    with pytest.raises(InputError, match=r"dialog 7 is in two val files, .*_val\.json and .*_val_more\.json"):
        run_stages(workspace, "acquire", "ingest")


def test_an_empty_data_folder_is_refused(workspace):
    with pytest.raises(InputError, match="holds no data files"):
        run_stages(workspace, "acquire")


def test_only_the_files_that_the_user_lacks_are_downloaded(workspace, tmp_path, monkeypatch, capsys):
    # A request for any other host stops at a closed port of this machine.
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served = save_lines(tmp_path / "vd-ref.jsonlines", [samples.vd_ref()])
    with zipfile.ZipFile(tmp_path / "annotations_trainval2014.zip", "w") as archive:
        archive.writestr("annotations/instances_train2014.json", json.dumps(samples.instances()))
    names = [source.name for source in official_sources({})]
    for name in set(names) - {served.name}:
        (workspace.data / name.replace(".zip", ".json")).write_text("the user's own")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        # Every address is the test's own server, which has only VD-Ref and COCO's objects.
        every = official_sources({}, with_pictures=True, with_objects=True)
        urls = {one.name: f"http://127.0.0.1:{server.server_port}/{one.name}" for one in every}
        try:
            downloading = change(workspace.root, acquire={"source": "download", "urls": urls})
            # These are not COCO's annotations. A run can do without them, but not without VisDial's val.
            assert run_stages(downloading, "acquire")["files"] == len(names)
            assert "not the official file's 031296bb" in " ".join(capsys.readouterr().err.split())
            own = (workspace.data / "visdial_1.0_val.json").rename(tmp_path / "aside")
            with pytest.raises(DownloadError, match=r"visdial_1\.0_val\.zip"):
                run_stages(downloading, "acquire")
            own.rename(workspace.data / "visdial_1.0_val.json")
            monkeypatch.setattr(sources, "_SOURCES", [replace(one, sha256=None) for one in every])
            summary = run_stages(downloading, "acquire")
        finally:
            server.shutdown()
    assert summary["files"] == len(names) + 1
    paths = {one.kind: one.path for one in DATA_FILES.read(workspace.output("acquire") / "files.parquet")}
    assert (workspace.output("acquire") / paths["vd-ref"]).read_bytes() == served.read_bytes()
    assert paths["objects"].endswith("annotations_trainval2014.zip")


def test_selection_of_the_real_files(workspace, shared):
    for split in ("train", "val", "test"):
        (workspace.data / f"visdial_1.0_{split}.json").symlink_to(
            shared / "data" / f"visdial_1.0_{split}.json"
        )
    run_stages(workspace, "acquire", "ingest", "analyse", "select")
    splits = read_json(workspace.output("select") / "statistics.json")["splits"]
    assert [tuple(split.values()) for split in splits.values()] == [
        (9975, 5182, 31389),
        (110, 83, 515),
        (50, 11, 58),
    ]


def test_a_bad_file_gets_one_line_and_nothing_from_the_runner(workspace):
    save_json(workspace.data / "visdial_1.0_val.json", with_a_bad_dialog())
    run_stages(workspace, "acquire")
    (line,) = viscoref(workspace.root, "stage", "ingest", status=1).stderr.splitlines()
    assert line.startswith("error: ") and "dialog 3" in line
