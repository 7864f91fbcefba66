import json
import zipfile

import pytest

from tests.corpora.samples import instances, save_json
from viscoref.core.errors import InputError
from viscoref.corpora.coco import CLASS_IDS
from viscoref.corpora.coco_instances import PictureObjects, read_instances

EXPECTED = [PictureObjects("42", [CLASS_IDS["person"], CLASS_IDS["dog"]]), PictureObjects("9", [])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_classes_go_by_their_names_and_not_their_numbers(tmp_path, encoding):
    path = tmp_path / "instances_train2014.json"
    path.write_text(json.dumps(instances(), indent=1), encoding=encoding, newline="\r\n")
    assert list(read_instances(path)) == EXPECTED


def test_cocos_own_zip_gives_its_instances_and_not_its_captions(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "annotations_trainval2014.zip", "w") as archive:
        archive.writestr("annotations/captions_train2014.json", "{}")
        archive.writestr("annotations/instances_train2014.json", json.dumps(instances()))
    assert list(read_instances(path)) == EXPECTED


def test_a_bad_annotation_is_rejected_and_the_others_are_kept(tmp_path):
    value = instances()
    value["annotations"] += [{"image_id": 5, "category_id": 0}, {"image_id": 42, "category_id": 77}]
    first, second, *kept = read_instances(save_json(tmp_path / "a.json", value))
    assert "image_id 5" in first.reason and "'77'" in second.reason
    assert kept == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"), [("{}", "no images or no categories"), (json.dumps(instances())[:-9], "valid JSON")]
)
def test_a_file_of_another_kind_is_refused(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        list(read_instances(tmp_path / "a.json"))
