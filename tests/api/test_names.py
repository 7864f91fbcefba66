import pytest

from viscoref import Dialog, Resolver
from viscoref.api import resolver
from viscoref.corpora.records import PronounType
from viscoref.english.names import find_names
from viscoref.english.pronouns import PRONOUNS
from viscoref.models.coref.referents import Referent


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call Priya Nair today", ["Priya Nair"]),
        ("Mark waves to DeShawn. Zebras graze.", ["Mark", "DeShawn"]),
        ("Mark the spot, and ask mom", ["mom"]),
        ("I saw my dog Rex, a cat named Tom and the Christmas tree on Monday", []),
        ("Do you sell Nikon cameras or Canon film?", []),
        ("WHERE IS ANN", []),
        ("A Man Rides A Big Horse", []),
    ],
)
def test_names_are_found_by_their_capitals(text, expected):
    assert [text[start:end] for start, end in find_names(text)] == expected


@pytest.fixture
def antecedents(resolver_folder, monkeypatch):
    """Each pronoun's antecedents, if the network links them all to these words and their articles."""

    def resolve(turns, linked=()):
        def find(model, dialogs):
            for dialog in dialogs:
                spans = [(at - 1, at) for at, word in enumerate(dialog.words) if word in linked]
                kind = PronounType.LISTED if spans else PronounType.UNLISTED
                yield [
                    Referent(at, kind, spans, None, 1.0)
                    for at, word in enumerate(dialog.words)
                    if word.lower() in PRONOUNS
                ]

        monkeypatch.setattr(resolver, "find_referents", find)
        found = Resolver(resolver_folder).resolve(Dialog(turns))
        return [[one.text for one in pronoun.antecedents] for pronoun in found.pronouns]

    return resolve


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (["Q: Did Priya Nair land in Oslo?", "A: Yes, she did, and it was late"], [["Priya Nair"], []]),
        (
            ["Q: Ask Tomas if he is free", "Q: Does Ines know? Tell her about him"],
            [["Tomas"], ["Ines"], ["Tomas"]],
        ),
        (
            ["Q: Invite Ines, Tomas and Priya", "A: They know, and she said so"],
            [["Ines, Tomas and Priya"], []],
        ),
        (["Q: Thanks Ines, Tomas is here", "A: Are they?"], [[]]),
        (["Q: Is he here? I mean Tomas"], [[]]),
    ],
)
def test_a_pronoun_that_the_network_left_takes_the_name_that_fits(antecedents, turns, expected):
    assert antecedents(turns) == expected


def test_a_chain_keeps_one_name(antecedents):
    turns = ["Q: Did Ines Silva see Tomas? I asked Ines.", "A: She did"]
    assert antecedents(turns, linked=("Ines", "Tomas")) == [["Ines Silva", "Ines"]]
