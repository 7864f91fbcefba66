import zipfile
from pathlib import Path

import pytest

from viscoref.core.errors import InputError
from viscoref.corpora.catalog import Catalog
from viscoref.corpora.data_files import recognise


@pytest.mark.parametrize(
    ("name", "kind", "split"),
    [
        ("visdial_1.0_train.zip", "visdial", "train"),
        ("VisDial_1.0_val (1).JSON", "visdial", "val"),
        ("visdial_1.0_val_dense_annotations.json", "relevance", "val"),
        ("test.vispro.1.1.jsonlines.gz", "vispro", "test"),
        ("vd-ref.jsonlines", "vd-ref", "train"),
        ("dialogs.jsonl", "dialogs", "train"),
        ("dialogs.ndjson", "dialogs", "train"),
        ("dialogs.jsonl.txt", "dialogs", "train"),
        ("Dialogs-test été.jsonl.gz", "dialogs", "train"),
    ],
)
def test_a_data_file_is_known_by_its_name(name, kind, split):
    found = recognise(Path(name))
    assert (found.kind, found.split) == (kind, split)


def test_a_folder_gives_each_file_once_and_names_what_it_passes_over(tmp_path):
    for name in ("dialogs.jsonl", "dialogs.jsonl.gz", "chats.json", "dialogs.txt", "._dog.jpg", "dog.jpg"):
        (tmp_path / name).write_text(name)
    with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
        archive.writestr("../COCO_val2014_000000000009.jpg", "zipped")
        archive.writestr("dog.png", "second dog")
    (tmp_path / "loop").symlink_to(tmp_path)
    catalog = Catalog()
    catalog.add_folder(tmp_path)
    assert [file.path for file in catalog.files.values()] == [str(tmp_path / "dialogs.jsonl")]
    pictures = {picture.picture: picture.read(tmp_path) for picture in catalog.pictures()}
    assert pictures == {"9": b"zipped", "dog": b"dog.jpg"}
    passed_over = [Path(line.split(" has ")[0]).name for line in catalog.warnings()]
    assert passed_over == ["chats.json", "dialogs.txt", "dialogs.jsonl.gz", "pictures.zip:dog.png"]


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="doesn't exist"):
        Catalog().add_folder(tmp_path / "absent")
