from random import Random

import pytest

from viscoref.demo.markup import Mention, expand, parse
from viscoref.demo.vispro import vispro_record
from viscoref.english.plurals import plural_of


def test_contractions_are_split_as_in_vispro_and_joined_again():
    utterance = parse("no, i can't see [hat: his/man hat], it/-'s dark")
    assert " ".join(utterance.tokens) == "no , i ca n't see his hat , it 's dark"
    assert utterance.text == "no, i can't see his hat, it's dark"
    assert utterance.phrases == (Mention(6, 7, "hat"),)
    assert utterance.pronouns == (Mention(6, 6, "man"), Mention(9, 9, None))


def test_choices_nest_and_reach_into_slots():
    random = Random(0)
    texts = {expand("a ((old|big)|) {noun}", {"noun": "(owl|uniform)"}, random) for _ in range(200)}
    assert texts == {"an old owl", "an old uniform", "a big owl", "a big uniform", "an owl", "a uniform"}


@pytest.mark.parametrize("text", ["[a hat", "a hat]", "[a [red] hat]", "red|blue", "(red|blue hat"])
def test_a_slip_in_a_template_is_refused(text):
    with pytest.raises(ValueError, match=r"unclosed|misplaced"):
        parse(expand(text, {}, Random(0)))


def test_plurals():
    nouns = ["woman", "knife", "puppy", "monkey", "bench", "sheep"]
    assert [plural_of(noun) for noun in nouns] == [
        "women",
        "knives",
        "puppies",
        "monkeys",
        "benches",
        "sheep",
    ]


def test_labels_of_a_worked_example():
    texts = [
        "[man: a man] with [a dog]",  # 0-5
        "is [his/man hat] red",  # 6-10
        "it/-'s dark",  # 11-14
        "is [man: the guy] tall",  # 15-19
        "he/man is",  # 20-22
        "are they/pair near [man: the man]",  # 23-28
    ]
    record = vispro_record("key", "file.jpg", [parse(text) for text in texts])
    assert record["sentences"][:2] == [
        ["A", "man", "with", "a", "dog", "."],
        ["Is", "his", "hat", "red", "?"],
    ]
    assert record["correct_caption_NPs"] == [[0, 1], [3, 4]]
    assert record["clusters"] == [[[0, 1], [7, 7], [16, 17], [20, 20]]]
    labels = [(p["reference_type"], p["correct_NPs"], p["not_discussed"]) for p in record["pronoun_info"]]
    assert labels == [(0, [[0, 1]], True), (2, [], False), (0, [[0, 1], [16, 17]], False), (1, [], False)]
    assert record["pronoun_info"][0]["candidate_NPs"] == [[0, 1], [3, 4]]
    assert record["pronoun_info"][1]["candidate_NPs"] == [[0, 1], [3, 4], [7, 8]]
