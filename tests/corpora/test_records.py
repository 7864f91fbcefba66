import pytest

from viscoref.corpora.records import CorefDialog, Dialog, Round, picture_key


@pytest.mark.parametrize(
    ("name", "key"),
    [
        (42, "42"),
        (" 042 ", "42"),
        ("COCO_train2014_000000000042.jpg", "42"),
        ("val/visualdialog_val2018_000000000042.JPEG", "42"),
        ("C:\\My pictures\\dog 2.webp", "dog 2"),
        ("IMG_0042.png", "IMG_0042"),
        ("cafe\u0301.jpg", "caf\u00e9"),
    ],
)
def test_picture_key(name, key):
    assert picture_key(name) == key


def test_a_dialog_is_recognised_across_data_sets_by_its_letters_or_its_picture():
    sentences = [["A", "dog", "."], ["Is", "n't", "it", "wet", "?"], ["Yes", "."]]
    tokenised = CorefDialog("k", "vispro", "1", sentences, ["c", "a", "b"], None, None, None, None)
    assert tokenised.identities & Dialog("2", "a dog", [Round("isn't it wet", "yes")]).identities
    assert tokenised.identities & Dialog("1", "a cat", [Round("is it dry", "no")]).identities
    assert not tokenised.identities & Dialog("2", "a dog", [Round("isn't it wet", "no")]).identities
