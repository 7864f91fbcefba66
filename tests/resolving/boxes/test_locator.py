from types import SimpleNamespace

import numpy as np
import pytest

from viscoref import Dialog, Mention
from viscoref.corpora.coco import CLASS_IDS
from viscoref.corpora.records import PronounType
from viscoref.dialogs.dialog import turns_of
from viscoref.dialogs.turns import sent_pictures, visdial_turns
from viscoref.resolving.boxes.locator import locate_links, objects_of
from viscoref.resolving.links import DialogInput, Link
from viscoref.resolving.pictures import DetectedPicture


def showing(*names):
    regions = SimpleNamespace(
        classes=np.array([CLASS_IDS[one] for one in names]),
        scores=np.full(len(names), 0.9),
        boxes=np.array([[0, 0, 1, 1]] * len(names)),
    )
    return DetectedPicture(SimpleNamespace(size=(10, 10)), regions)


@pytest.mark.parametrize(("is_pointers", "labels"), [(True, ["dog"]), (False, [])])
def test_without_a_box_finder_a_pointers_words_give_the_class(is_pointers, labels):
    link = Link(Mention(1, 3, 5, "it"), [Mention(0, 0, 5, "A dog")], 1.0, is_exact=is_pointers)
    turns = visdial_turns("A dog by a cat", ["Is it wet?"])
    [found] = locate_links(None, showing("cat", "dog"), turns, [link])
    assert [one.label for one in found] == labels


@pytest.mark.parametrize(
    ("sent", "antecedent", "expected"),
    [
        ([["dog"], ["cat"], []], None, [("cat", 1)]),
        ([["dog"], ["cat"], ["dog"]], None, [("dog", 0)]),
        ([["dog"], ["unreadable"], []], None, []),
        ([["dog"], ["other dog"], []], "A dog", [("dog", 0)]),
        ([["dog"], [], ["other dog"]], "A dog", [("dog", 1)]),
        ([["dog"], [], ["cat"]], "A dog", [("dog", 0)]),
        ([["cat", "dog"], [], []], "A dog", [("dog", 1)]),
        ([[], ["dog"], []], "A dog", [("dog", 0)]),
    ],
)
def test_an_object_is_in_the_picture_that_its_turns_are_about(sent, antecedent, expected):
    texts = ["A dog", "And now", "Is it wet?"]
    messages = [
        {"role": "user", "content": text, "images": own} for text, own in zip(texts, sent, strict=True)
    ]
    turns = turns_of(Dialog(messages))
    names = enumerate(sent_pictures(turns))
    detected = {number: showing(name.split()[-1]) for number, name in names if name != "unreadable"}
    link = Link(Mention(2, 3, 5, "it"), [], 1.0, PronounType.UNLISTED, is_exact=True)
    if antecedent:
        link = link._replace(antecedents=[Mention(0, 0, 5, antecedent)], type=PronounType.LISTED)
    [found] = objects_of([link], DialogInput(turns, detected=detected), None)
    assert [(one.label, one.picture) for one in found] == expected
