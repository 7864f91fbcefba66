"""The ready models' chooser, on made-up detections and links."""

from types import SimpleNamespace

import numpy as np
import pytest
import skimage.data
from PIL import Image

from viscoref import Dialog, Mention, Resolver, ViscorefError
from viscoref.core.model_info import OBJECT_CHOICE_FILE, READY_MODELS
from viscoref.corpora.coco import CLASS_IDS
from viscoref.corpora.records import PronounType
from viscoref.dialogs.dialog import turns_of
from viscoref.models.coref.object_choice import ObjectChooser
from viscoref.resolving.links import DialogInput, Link, pronouns_in
from viscoref.resolving.picture_names import with_picture_names
from viscoref.resolving.rewriter import RewriteOptions, rewrite

CHOOSER = ObjectChooser.saved(READY_MODELS["ready"])


def showing(names):
    """Side by side, and equally large."""
    edges = np.linspace(0.1, 0.9, len(names) + 1)
    regions = SimpleNamespace(
        classes=np.array([CLASS_IDS[one] for one in names]),
        scores=np.full(len(names), 0.99),
        boxes=np.array([[left, 0.2, left + edges[1] - edges[0], 0.8] for left in edges[:-1]]),
    )
    return SimpleNamespace(regions=regions)


def rewritten(texts, pictures, min_confidence=None, **link):
    """`pictures` has the objects of each turn's picture."""
    messages = [
        {"role": ("user", "assistant")[number % 2], "content": text, "image": pictures.get(number)}
        for number, text in enumerate(texts)
    ]
    turns = turns_of(Dialog(messages))
    links = [
        Link(Mention(*one, one.text_in(turns)), [], 0.9, PronounType.UNLISTED, is_exact=True)._replace(**link)
        for one in pronouns_in(turns)
    ]
    detected = {number: showing(names.split(", ")) for number, names in enumerate(pictures.values())}
    links = with_picture_names(links, DialogInput(turns, detected=detected), CHOOSER, min_confidence)
    return rewrite(turns, links, RewriteOptions(), in_view=True)[0]


@pytest.mark.parametrize(
    ("objects", "question", "expected"),
    [
        ("banana, truck", "Is it ripe?", "Is the banana ripe?"),
        ("banana, truck", "Is it parked?", "Is the truck parked?"),
        ("dog, person", "What is she wearing?", "What is the person wearing?"),
        ("person, person", "Are their hats red?", "Are the people's hats red?"),
        ("bus, bus", "Are they moving?", "Are the buses moving?"),
        ("dog", "Is it sunny?", "Is it sunny?"),
        ("dog", "Is it a professional photo?", "Is it a professional photo?"),
        ("dog", "What is it?", "What is it?"),
        ("dog", "Is it a cat or a dog?", "Is it a cat or a dog?"),
        ("dog", "Is it a black cat?", "Is it a black cat?"),
        ("bus", "Is it a school bus?", "Is the bus a school bus?"),
        ("truck", "Is it a school bus?", "Is it a school bus?"),
        ("teddy bear", "Is it a teddy bear?", "Is it a teddy bear?"),
        ("dog", "What kind of animal is it?", "What kind of animal is it?"),
        ("person", "Who drew He-Man or /he", "Who drew He-Man or /he"),
        ("pizza", "Is he smiling?", "Is he smiling?"),
    ],
)
def test_the_words_choose_among_the_objects(objects, question, expected):
    assert rewritten([question], {0: objects}) == [expected]


def test_each_question_is_about_the_last_picture_and_an_answer_follows_its_question():
    texts = ["Is it ripe?", "Yes, it is.", "Is it asleep?", "No.", "Is it sunny?", "Yes, it is."]
    assert rewritten(texts, {0: "banana", 2: "cat"}) == [
        *("Is the banana ripe?", "Yes, the banana is.", "Is the cat asleep?"),
        *texts[3:],
    ]


def test_a_picture_names_nothing_before_it_is_sent():
    assert rewritten(["Is it asleep?", "Show me.", "Here"], {2: "cat"})[0] == "Is it asleep?"


def test_text_wins_and_so_does_the_users_threshold():
    text, named = "I have a mango. Is it ripe?", {"antecedents": [Mention(0, 7, 14, "a mango")]}
    assert rewritten([text], {0: "banana"}, **named) == ["I have a mango. Is the mango ripe?"]
    assert rewritten(["Is it ripe?"], {0: "banana"}, min_confidence=1) == ["Is it ripe?"]


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / OBJECT_CHOICE_FILE).write_bytes(
        (READY_MODELS["ready"] / OBJECT_CHOICE_FILE).read_bytes()[:-9]
    )
    with pytest.raises(ViscorefError, match=f"{OBJECT_CHOICE_FILE} is damaged"):
        ObjectChooser.saved(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("model", READY_MODELS)
def test_a_ready_model_names_the_cat_in_a_photograph(model):
    found = Resolver(model).resolve(
        Dialog(["Is it asleep?"], picture=Image.fromarray(skimage.data.chelsea()))
    )
    [pronoun] = found.pronouns
    assert (found.standalone, pronoun.name, pronoun.named_from) == (
        "Is the cat asleep?",
        "the cat",
        "picture",
    )
    assert (pronoun.object.label, pronoun.object.picture) == ("cat", 0)
