import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viscoref import Mention
from viscoref._api.rewriting import rewrite
from viscoref._core.text.pronouns import PRONOUNS, find_pronouns


def pronouns_of(turn, text):
    return [Mention(turn, start, end, text[start:end]) for start, end in find_pronouns(text)]


def rewritten(marked, text):
    """`text`, with each of its pronouns resolved to the phrases that `marked` has in brackets."""
    first = re.sub(r"[\[\]]", "", marked)
    phrases = [
        Mention(0, found.start() - 2 * number, found.end() - 2 * number - 2, found[1])
        for number, found in enumerate(re.finditer(r"\[(.*?)\]", marked))
    ]
    return rewrite([first, text], dict.fromkeys(pronouns_of(1, text), phrases))[1]


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("[A man] on a bench", "What color is his hat?", "What color is the man's hat?"),
        ("[A man] on a bench", "He's tall. The hat is his", "The man's tall. The hat is the man's"),
        ("[A man] on a bench", "HE IS, and I see him", "THE MAN IS, and I see the man"),
        ("[A man] on a bench", "he\u2019s in his car", "the man\u2019s in the man\u2019s car"),
        ("[A man] on a bench", "he'll go, he'd like to", "the man will go, the man would like to"),
        ("[A man] on a bench", "he'd fallen", "the man had fallen"),
        ("[A MAN] ON A BENCH", "is he old", "is the man old"),
        ("[Man] on a bench", "is he old", "is the man old"),
        (
            "[Two dogs] play",
            "They're wet, so are their toys",
            "The two dogs are wet, so are the two dogs' toys",
        ),
        ("are there [any children]", "THEY'VE lost their", "THE CHILDREN HAVE lost the children's"),
        ("I see [a bus]", "its door", "the bus's door"),
        ("I see [a TV]", "is it on", "is the TV on"),
        ("[Anna] waves", "her hat", "Anna's hat"),
        ("[Priya] waves", "is she old", "is Priya old"),
        ("that is [Bill Smith]", "is he old", "is Bill Smith old"),
        ("I see [Anna's dog]", "is it old", "is Anna's dog old"),
        ("I see [my Christmas tree]", "is it lit", "is my Christmas tree lit"),
        ("[the man's] hat", "is he old", "is the man old"),
        ("[a person] skis", "Is he/she in his or her car", "Is the person in the person's car"),
        ("is [this] [a zoo]", "it is", "the zoo is"),
        ("is [there] [anyone]", "it is", "it is"),
        ("a beach", "is it sunny", "is it sunny"),
    ],
)
def test_rewriting(marked, text, expected):
    assert rewritten(marked, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "what is in her hand",
        "in her left hand",
        "her very long hair",
        "her black and white dress",
        "is her watch gold",
        "on her back",
        "in her 30s",
        "in her early twenties",
        "I see her smiling face",
        "her two dogs",
    ],
)
def test_her_as_an_owner(text):
    assert rewritten("[a woman]", text) == text.replace("her ", "the woman's ")


@pytest.mark.parametrize(
    "text",
    [
        "who is behind her",
        "behind her, a tree",
        "give her a ball",
        "I see her from behind",
        "can you see her clearly",
        "does that make her happy",
        "let her go",
        "I see her holding a cup",
        "I see her holding flowers",
        "the wall behind her is red",
        "the man next to her looks old",
        "who is with her today",
    ],
)
def test_her_as_an_object(text):
    assert rewritten("[a woman]", text) == re.sub(r"\bher\b", "the woman", text)


def test_a_pronoun_inside_an_antecedent_is_replaced_too():
    texts = ["A man", "I see his hat", "Is it red?"]
    [his], [it] = pronouns_of(1, texts[1]), pronouns_of(2, texts[2])
    antecedents = {it: [Mention(1, 6, 13, "his hat")], his: [Mention(0, 0, 5, "A man")]}
    assert rewrite(texts, antecedents) == ["A man", "I see the man's hat", "Is the man's hat red?"]


PIECES = [*PRONOUNS, "He", "IT", "'s", "\u2019re", "'d", "hat", "red", "é", "🐕", "\t", *"   ,.?'-"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=15).map("".join)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@SEEDED
@given(TEXTS)
def test_pronouns_without_antecedents_change_nothing(text):
    assert rewritten("nothing", text) == text


@SEEDED
@given(TEXTS)
def test_every_resolved_pronoun_goes_and_the_other_text_stays(text):
    result = rewritten("[a zebra]", text)
    assert not find_pronouns(result)
    edges = [0, *(edge for span in find_pronouns(text) for edge in span), len(text)]
    first, *between = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    kept = [re.escape(re.sub(r"(?i)^['\u2019](re|ve|ll|d)\b", "", part)) for part in between]
    assert re.fullmatch("(?i:the zebra).*".join([re.escape(first), *kept]), result, re.DOTALL)


@SEEDED
@given(TEXTS.filter(str.strip), st.data())
def test_any_slice_can_be_an_antecedent(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    it = Mention(1, 3, 5, "it")
    first, second = rewrite([text, "is it red"], {it: [Mention(0, start, end, text[start:end])]})
    assert first == text
    assert second.startswith("is ") and second.endswith(" red")
