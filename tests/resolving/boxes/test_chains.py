"""The real detector and box finder, on photographs that are put side by side."""

import pytest
import skimage.data
import torch
from PIL import Image, ImageOps

from tests.models.coref.resolving import made_up
from tests.models.tiny import SETTINGS
from viscoref.corpora.records import PronounType
from viscoref.models.coref.referents import Referent
from viscoref.models.vision.load import load_detector
from viscoref.resolving.boxes.locator import locate

pytestmark = pytest.mark.heavy

# A phrase, its pronoun, and the quarters in which the boxes should lie. The quarters are in reading order.
CASES = [
    ("the cat on the left", "it", [0]),
    ("the cat on the right", "it", [3]),
    ("the cats", "they", [0, 3]),
    ("an astronaut", "she", [1]),
    ("the coffee", "it", [2]),
    ("an astronaut and a cup", "they", [1, 2]),
    ("a giraffe", "it", []),
    (None, "she", [1]),
    (None, "they", [0, 3]),
]


def case_of(phrase, pronoun, kind=None):
    dialog = made_up("k", phrase or "nice", f"{pronoun} there")
    word = len(dialog.sentences[0])
    kind = kind or (PronounType.LISTED if phrase else PronounType.UNLISTED)
    antecedents = [(0, word - 1)] if phrase else []
    return dialog, Referent(word=word, type=kind, antecedents=antecedents, object_class=None, confidence=1.0)


def quarters(instances):
    return sorted((one.box[0] + one.box[2] > 1) + 2 * (one.box[1] + one.box[3] > 1) for one in instances)


@pytest.fixture(scope="module")
def found():
    cat, picture = Image.fromarray(skimage.data.chelsea()), Image.new("RGB", (700, 700), "white")
    parts = [
        cat,
        *map(Image.fromarray, (skimage.data.astronaut(), skimage.data.coffee())),
        ImageOps.mirror(cat),
    ]
    for quarter, part in enumerate(parts):
        picture.paste(ImageOps.fit(part, (320, 320)), (15 + 350 * (quarter % 2), 15 + 350 * (quarter // 2)))
    settings = SETTINGS.detect.model_copy(update={"short_side": 512})
    [regions] = load_detector(settings, torch.device("cpu")).detect([picture])
    pronouns = [case_of(phrase, pronoun) for phrase, pronoun, _ in CASES]
    pronouns.append(case_of(None, "it", PronounType.NON_REFERENTIAL))
    others = [case_of(phrase, "it") for phrase in ("the cat", "the other cat")]
    return locate(SETTINGS.train_coref.box_finder, picture, regions, pronouns + others)


@pytest.mark.parametrize("row", range(len(CASES)), ids=[f"{phrase}, {word}" for phrase, word, _ in CASES])
def test_a_pronoun_gets_the_boxes_of_what_its_phrase_describes(found, row):
    assert quarters(found[row]) == CASES[row][2]


def test_she_is_the_person_though_the_finder_takes_a_model_rocket_for_the_astronaut(found):
    [instance] = found[CASES.index(("an astronaut", "she", [1]))]
    assert instance.label == "person"


def test_a_pronoun_that_refers_to_nothing_gets_no_box(found):
    assert found[len(CASES)] == []


def test_the_other_one_is_not_the_first(found):
    assert quarters(found[-2] + found[-1]) == [0, 3]
