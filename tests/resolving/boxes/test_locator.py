from types import SimpleNamespace

import numpy as np
import pytest

from viscoref import Mention
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.dialogs.turns import visdial_turns
from viscoref.resolving.boxes.locator import locate_links
from viscoref.resolving.links import Link
from viscoref.resolving.pictures import DetectedPicture


@pytest.mark.parametrize(("is_pointers", "labels"), [(True, ["dog"]), (False, [])])
def test_without_a_box_finder_a_pointers_words_give_the_class(is_pointers, labels):
    classes = np.array([one for one, name in CLASS_NAMES.items() if name in ("cat", "dog")])
    regions = SimpleNamespace(classes=classes, scores=np.full(2, 0.9), boxes=np.array([[0, 0, 1, 1]] * 2))
    link = Link(Mention(1, 3, 5, "it"), [Mention(0, 0, 5, "A dog")], 1.0, is_exact=is_pointers)
    turns = visdial_turns("A dog by a cat", ["Is it wet?"])
    [found] = locate_links(None, DetectedPicture(None, regions), turns, [link])
    assert [one.label for one in found] == labels
