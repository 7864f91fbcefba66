import pytest

from viscoref.corpora.coco import CLASS_NAMES
from viscoref.resolving.boxes.descriptions import Phrase, describe


def described(pronoun, *phrases, dialog=""):
    """A bar divides a phrase from the rest of its sentence."""
    parts = [phrase.partition("|") for phrase in phrases]
    return describe(pronoun, [Phrase(own.split(), rest.split()) for own, _, rest in parts], dialog.split())


@pytest.mark.parametrize(
    ("pronoun", "phrase", "text", "classes", "others"),
    [
        ("it", "a red bus", "red bus", ["bus"], {}),
        ("he", "a chef", "chef", ["person"], {"details": ("man",)}),
        ("it", "the windmill", "windmill", [], {}),
        ("it", "a hot dog", "hot dog", ["hot dog"], {}),
        ("it", "a stuffed animal", "stuffed animal", ["teddy bear"], {}),
        ("it", "a black and white cat", "black and white cat", ["cat"], {}),
        ("it", "the man 's hat", "hat", [], {}),
        ("it", "the second cow", "cow", ["cow"], {"rank": 1}),
        ("it", "the calf", "calf", ["cow"], {"order": "smallest"}),
        ("it", "the plant | on the right", "plant", ["potted plant"], {"order": "right"}),
        ("it", "the plant on the right", "plant", ["potted plant"], {"order": "right"}),
        ("it", "a cat | on top of a car", "cat", ["cat"], {"order": None}),
        ("they", "two zebras", "zebras", ["zebra"], {"several": True, "count": 2}),
        ("it", "two clocks", "clocks", ["clock"], {"several": False, "count": None}),
        ("they", "baby elephants", "elephants", ["elephant"], {"several": True, "order": None}),
        ("they", "a group of people", "people", ["person"], {"several": True, "count": None}),
        ("she", "a girl | in a red shirt", "girl", ["person"], {"details": ("girl in a red shirt", "woman")}),
    ],
)
def test_what_a_phrase_says(pronoun, phrase, text, classes, others):
    [found] = described(pronoun, phrase)
    assert (found.texts, [CLASS_NAMES[one] for one in found.classes]) == ((text,), classes)
    assert {name: getattr(found, name) for name in others} == others


def test_joined_phrases_are_several_things_but_he_is_one():
    assert [one.noun for one in described("they", "a man and a dog")] == ["man", "dog"]
    assert [one.noun for one in described("he", "a kite and a boy")] == ["boy"]


@pytest.mark.parametrize("dialog", ["I have a dog named Zorbo", "my dog Zorbo is here", "Zorbo is a dog ."])
def test_a_name_gets_the_noun_that_the_dialog_gives_it(dialog):
    assert [one.noun for one in described("he", "Zorbo", dialog=dialog)] == ["dog"]


def test_a_later_phrase_adds_to_the_first():
    [found] = described("it", "an animal", "the cow | on the left")
    assert (found.texts, found.order) == (("animal", "cow"), "left")
    assert [CLASS_NAMES[one] for one in found.classes] == ["cow"]
    assert described("they", "a man", "the people")[0].several


@pytest.mark.parametrize("phrase", ["the one", "something", "Zorbo"])
def test_a_phrase_without_a_noun_describes_nothing(phrase):
    assert described("it", phrase) == []
