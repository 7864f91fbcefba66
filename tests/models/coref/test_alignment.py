"""The targets that teach which object a phrase or a pronoun stands for."""

from dataclasses import replace

import pytest
import torch

from tests.models.coref.resolving import NEGATIVES, made_up
from tests.models.tiny import SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.model_info import CorefInfo
from viscoref.corpora.coco import CLASS_IDS
from viscoref.corpora.records import Pronoun, PronounType
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.targets import vispro_labels

PHRASES = [(0, 1), (3, 4), (6, 7)]
DIALOG = made_up(
    "k",
    "a man with a puppy and a towel",
    "is it wet",
    "is it sunny",
    "is it red",
    phrases=PHRASES,
    objects=[CLASS_IDS["person"], CLASS_IDS["dog"]],
    pronouns=[
        Pronoun(9, PronounType.LISTED, PHRASES, [(3, 4)], True),
        Pronoun(12, PronounType.NON_REFERENTIAL, PHRASES, [], False),
        Pronoun(15, PronounType.UNLISTED, PHRASES, [], False),
    ],
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    settings = tiny_settings(SETTINGS.train_coref, save_tiny_bert(tmp_path_factory.mktemp("bert")))
    torch.manual_seed(0)
    return VisCoref.untrained(
        CorefInfo(synthetic=True, detect=SETTINGS.detect, settings=settings, negatives=[])
    )


def batch_of(model, dialog):
    return model.training_batch([(build_input(dialog, "caption", NEGATIVES, 0), vispro_labels(dialog))])


def test_a_phrase_stands_for_what_its_noun_names_and_a_pronoun_for_its_antecedents_object(model):
    names = ("nothing", "person", "dog")
    targets = [
        [name for name, is_right in zip(names, row, strict=True) if is_right]
        for row in batch_of(model, DIALOG).targets.objects[0].tolist()
    ]
    # The man, the puppy, the towel, and the three pronouns, of which the last has no known referent.
    assert targets == [["person"], ["dog"], ["nothing"], ["dog"], ["nothing"], []]


def test_a_dialog_without_objects_teaches_no_alignment(model):
    assert model(batch_of(model, DIALOG))["alignment"] > 0
    assert model(batch_of(model, replace(DIALOG, objects=None)))["alignment"] == 0
