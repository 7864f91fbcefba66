"""Data folders as people keep them, through `doctor` and the acquire stage."""

import json
import os
import shutil
import zipfile
from base64 import b64encode

import pytest

from tests.corpora import samples
from tests.corpora.samples import save_json, save_lines
from tests.workspaces import folder_workspace, run_stages
from viscoref.core.errors import InputError
from viscoref.corpora.own_dialogs import OwnDialogsFile
from viscoref.pipelines.data.file_lists import data_files, picture_files
from viscoref.workspace.doctor import examine_data


@pytest.fixture
def workspace(tmp_path):
    return folder_workspace(tmp_path / "workspace")


def add(workspace, files):
    """A list stands for dialogs about the pictures that it names, and a text for a picture."""
    for name, content in files.items():
        path = workspace.data / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, list):
            save_lines(path, [{"turns": [f"is it in {name}", "yes"], "picture": one} for one in content])
        else:
            path.write_text(content)


def pictures_of_dialogs(workspace):
    """Each dialog's picture key and that picture's content, in the order of the files' paths."""
    run_stages(workspace, "acquire")
    base = workspace.output("acquire")
    contents = {file.picture: file.read(base).decode() for file in picture_files(workspace)}
    files = sorted(data_files(workspace), key=lambda file: file.path)
    readers = (OwnDialogsFile(base / file.path, file.picture_keys) for file in files)
    return [(one.picture, contents.get(one.picture)) for reader in readers for one in reader.records()]


def warnings_of(workspace):
    return "\n".join(one.message for one in examine_data(workspace) if one.status == "warning")


def test_what_looks_like_data_and_is_not_read_is_named_with_the_reason(workspace, capsys):
    add(
        workspace,
        {"dialogs.jsonl": ["a.HEIC", "b.avif", "c.jpg"], "a.HEIC": "", "b.avif": "", "photos.tar": ""},
    )
    with zipfile.ZipFile(workspace.data / "june.zip", "w") as archive:
        archive.writestr("c.jpg", "zipped")
        archive.writestr("dialogs-june.jsonl", json.dumps(samples.own_dialog()))
    run_stages(workspace, "acquire")
    for said in (warnings_of(workspace), " ".join(capsys.readouterr().err.split())):
        assert "2 of the pictures that it names can't be found" in said
        assert "a.HEIC is a kind of picture that isn't read; save it as JPEG (and 1 more like it)" in said
        assert "photos.tar is a kind of archive that isn't read" in said
        assert "june.zip:dialogs-june.jsonl is inside a zip" in said


@pytest.mark.parametrize(
    "dialogs",
    [
        {"dialogs.jsonl": ["july/IMG_0001.jpg", "june\\IMG_0001.jpg"]},
        {"july/dialogs.jsonl": ["IMG_0001.jpg"], "june/dialogs.jsonl": ["IMG_0001.jpg"]},
    ],
    ids=["one file", "a file in each folder"],
)
def test_pictures_of_one_name_in_two_folders_stay_apart(workspace, dialogs):
    add(workspace, dialogs | {"june/IMG_0001.jpg": "June's", "july/IMG_0001.jpg": "July's"})
    assert [content for _, content in pictures_of_dialogs(workspace)] == ["July's", "June's"]
    assert not warnings_of(workspace)


def test_a_missing_picture_is_not_replaced_by_another_folders(workspace):
    add(
        workspace,
        {"dialogs.jsonl": ["july/IMG_0001.jpg", "june/IMG_0001.jpg"], "july/IMG_0001.jpg": "July's"},
    )
    assert [content for _, content in pictures_of_dialogs(workspace)] == ["July's", None]
    assert "such as 'june/IMG_0001.jpg'" in warnings_of(workspace)


def test_a_name_that_fits_two_pictures_is_refused(workspace):
    add(workspace, {"dialogs.jsonl": ["IMG_1.jpg"], "june/IMG_1.jpg": "June's", "july/IMG_1.jpg": "July's"})
    with pytest.raises(InputError, match=r"could be .*july/IMG_1\.jpg or .*june/IMG_1\.jpg; write its path"):
        run_stages(workspace, "acquire")


def test_letter_case_does_not_matter_and_a_number_is_no_visdial_id(workspace):
    add(workspace, {"dialogs.jsonl": ["walk.jpg", "251385.jpg"], "Walk.JPG": "walk", "251385.jpg": "mine"})
    (_, walk), (key, mine) = pictures_of_dialogs(workspace)
    assert (walk, mine) == ("walk", "mine")
    assert key != "251385"


def test_pictures_in_data_uris_are_used_and_each_is_kept_once(workspace):
    uris = [f"data:image/png;base64,{b64encode(one).decode()}" for one in (b"long" * 999, b"short")]
    add(workspace, {"dialogs.jsonl": [*uris, uris[0], "walk.jpg"], "walk.jpg": "walk"})
    contents = [content for _, content in pictures_of_dialogs(workspace)]
    assert contents == ["long" * 999, "short", "long" * 999, "walk"]
    assert len(picture_files(workspace)) == 3 and not warnings_of(workspace)


def test_a_copied_file_counts_once(workspace):
    visdial = save_json(workspace.data / "visdial_1.0_train.json", samples.visdial())
    vispro = save_lines(workspace.data / "train.vispro.1.1.jsonlines", [samples.vispro()])
    shutil.copy(visdial, workspace.data / "visdial_1.0_train (1).json")
    (workspace.data / "train.vispro.1.1 copy.jsonlines").write_text(vispro.read_text(), encoding="utf-16")
    run_stages(workspace, "acquire")
    assert [file.name for file in data_files(workspace)] == ["train.vispro.1.1", "visdial_1.0_train"]
    assert f"visdial_1.0_train (1).json is a copy of {visdial}" in warnings_of(workspace)


def test_a_file_name_that_is_not_utf8_is_refused_by_name(workspace):
    add(workspace, {"dialogs.jsonl": ["a.jpg"], os.fsdecode(b"caf\xe9.jpg"): ""})
    with pytest.raises(InputError, match=r"caf.\.jpg is not UTF-8; rename it"):
        run_stages(workspace, "acquire")


def test_a_picture_is_found_by_its_name_and_a_guess_at_its_folder_is_told(workspace):
    files = {"dialogs.jsonl": ["walk.jpg", "old/run.jpg"], "more/dialogs-2.jsonl": ["walk.jpg"]}
    add(workspace, files | {"walk.jpg": "walk", "new/run.jpg": "run", os.fsdecode(b"r\xe9sum\xe9.docx"): ""})
    assert [content for _, content in pictures_of_dialogs(workspace)] == ["walk", "run", "walk"]
    assert "new/run.jpg for 'old/run.jpg'" in warnings_of(workspace)


def test_a_picture_under_one_folders_dialogs_is_not_lent_to_anothers(workspace):
    add(
        workspace,
        {"july/dialogs.jsonl": ["1a.jpg"], "june/dialogs.jsonl": ["1a.jpg"], "july/all/1a.jpg": "July's"},
    )
    assert [content for _, content in pictures_of_dialogs(workspace)] == ["July's", None]


def test_numbered_frames_stay_apart_and_displace_no_official_picture(workspace):
    frames = {"a/000000000001.jpg": "first", "b/000000000001.jpg": "second"}
    official = "VisualDialog_val2018_000000251385.jpg"
    add(workspace, {"dialogs.jsonl": [*frames, official], "251385.jpg": "mine", official: "theirs"} | frames)
    assert [content for _, content in pictures_of_dialogs(workspace)] == ["first", "second", "theirs"]
