import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viscoref import Dialog, Mention, Resolver
from viscoref.dialogs.dialog import turns_of
from viscoref.dialogs.turns import visdial_turns
from viscoref.english.other_pronouns import READ_AS, other_pronouns
from viscoref.english.pronouns import find_pronouns
from viscoref.resolving.rewriter import Link, RewriteOptions, rewrite


def found_in(text):
    return [text[start:end] for (start, end), _ in other_pronouns(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Is the bag hers or theirs?", ["hers", "theirs"]),
        ("She sees HERSELF, and they enjoy themselves", ["HERSELF", "themselves"]),
        ("Is that ripe? This is too. I want those.", ["that", "This", "those"]),
        ("Is that a dog? That's nice. Send that to Ann", ["that", "That", "that"]),
        ("And the other one?", ["the other one"]),
        ("no theyre asleep", ["theyre"]),
        ("Is that dog old? This red car, these two boys and that one", []),
        ("The dog that barks, and something that is red", []),
        ("I think that it is, and know that the dog barks", []),
        ("It is not that big. Those who wait", []),
        ("A this-and-that shop, with others, and the other one dollar bill", []),
    ],
)
def test_only_words_that_stand_alone_are_pronouns(text, expected):
    assert found_in(text) == expected


@pytest.mark.parametrize(
    ("antecedent", "text", "expected"),
    [
        ("A pilot", "Is the cap hers?", "Is the cap the pilot's?"),
        ("Two pilots", "Theirs is blue", "The two pilots' is blue"),
        ("Two goats", "yes theyre eating", "yes the two goats are eating"),
        ("A pilot", "shes waving", "the pilot's waving"),
        ("A melon", "Is that sweet?", "Is the melon sweet?"),
        ("Some boots", "How much are those?", "How much are the boots?"),
        ("Two brown ponies", "And the other one?", "And the other pony?"),
        ("3 police horses", "The other one is white", "The other police horse is white"),
        ("Two women", "Is the other one tall?", "Is the other woman tall?"),
        ("A pilot", "Is the plane by itself?", "reflexive"),
        ("A melon", "That is great", "ambiguous"),
        ("A melon", "Is that true?", "ambiguous"),
        ("A melon", "What is that?", "ambiguous"),
        ("A melon", "Is this a fruit?", "ambiguous"),
        ("A melon", "Are those ripe?", "number_differs"),
        ("Ann and Bob", "Is the other one tall?", "no_name"),
    ],
)
def test_each_is_rewritten_or_left_with_its_reason(antecedent, text, expected):
    [((start, end), _)] = other_pronouns(text)
    link = Link(Mention(1, start, end, text[start:end]), [Mention(0, 0, len(antecedent), antecedent)], 1)
    (_, new), [(_, reason)] = rewrite(visdial_turns(antecedent, [text]), [link], RewriteOptions())
    assert (reason or new) == expected
    assert (new == text) == bool(reason)


def test_each_is_resolved_as_the_pronoun_that_stands_in_for_it(resolver_folder):
    def decisions(*turns):
        found = Resolver(resolver_folder).resolve(Dialog(turns, caption="A girl with two cats")).pronouns
        return [one.text for one in found], [(one.antecedents, one.confidence) for one in found]

    words, ours = decisions("Are those hers?", "Yes", "Is the other one by itself?")
    assert words == ["those", "hers", "the other one", "itself"]
    plain = decisions("Are they her?", "Yes", "Is them by it?")[1]
    assert [confidence for _, confidence in ours] == [confidence for _, confidence in plain]
    assert any(antecedents for antecedents, _ in ours)


PIECES = [
    *READ_AS,
    "That",
    "THOSE",
    "Hes",
    "it",
    "they",
    "she",
    "Ann",
    "Bob Lee",
    "mom",
    "a dog",
    "two cats",
    "is",
]
PIECES += [" and ", "'s", "\u0130", *"      ,.?-\n"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=16).map("".join)


@pytest.fixture(scope="module")
def resolver(resolver_folder):
    return Resolver(resolver_folder)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(TEXTS.map(lambda text: f"Q: so {text}"), min_size=1, max_size=4))
def test_stand_ins_never_show_in_the_offsets(resolver, turns):
    texts = [turn.text for turn in turns_of(Dialog(turns))]
    pronouns = resolver.resolve(Dialog(turns)).pronouns
    assert [(one.turn, one.start, one.end) for one in pronouns] == [
        (turn, *span)
        for turn, text in enumerate(texts)
        for span in sorted([*find_pronouns(text), *(place for place, _ in other_pronouns(text))])
    ]
    for pronoun in pronouns:
        for one in pronoun.antecedents:
            assert one.text and texts[one.turn][one.start : one.end] == one.text
            assert (one.turn, one.end) <= (pronoun.turn, pronoun.start)
