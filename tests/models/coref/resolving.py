"""Small dialogs for the resolvers' tests."""

from tests.corpora import samples
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType
from viscoref.corpora.vispro import read_whole_vispro
from viscoref.models.coref.inputs import build_input

NEGATIVES = [f"{size} {thing}" for size in ("a", "the", "2 big", "no") for thing in "bcdefghijk"] + ["a dog"]


def made_up(key, *sentences, phrases=((0, 1),), objects=None, pronouns=()):
    speakers = ["caption", *("ab"[turn % 2] for turn in range(len(sentences) - 1))]
    words = [sentence.split() for sentence in sentences]
    return CorefDialog(key, "vispro", key, words, speakers, list(phrases), objects, list(pronouns), None)


def sample_dialogs(folder):
    path = samples.save_json(folder / "vispro", samples.vispro())
    he = Pronoun(6, PronounType.LISTED, [(0, 1), (3, 4)], [(0, 1)], True)
    return [
        *read_whole_vispro(path, labelled=True),
        made_up(
            "twins", "a man and a man", "is he wet", phrases=[(0, 1), (3, 4)], objects=[1], pronouns=[he]
        ),
        made_up("no mention", "the tail", "yes"),
    ]


def inputs_of(dialogs, protocol):
    return [build_input(dialog, protocol, NEGATIVES, seed=0) for dialog in dialogs]
