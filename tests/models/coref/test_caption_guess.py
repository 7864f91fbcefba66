import json
from dataclasses import replace

import pytest
import torch

from tests.models.coref.resolving import NEGATIVES, made_up
from tests.models.tiny import SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.model_info import CorefInfo
from viscoref.corpora.coco import CLASS_IDS
from viscoref.models.coref.caption_guess import CaptionGuesser, GuessingExample
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.inputs import PoolPhrase, build_input
from viscoref.models.coref.systems import load_resolver

# No dialog has its caption's noun, so string matches are of no help.
SCENES = {"dog": "is it barking", "plane": "is it flying", "pizza": "is it sliced"}
EXAMPLES = [
    GuessingExample(("a", noun), (*question.split(), answer))
    for noun, question in SCENES.items()
    for answer in ("yes", "no", "maybe")
] * 100


@pytest.fixture(scope="module")
def guesser():
    return CaptionGuesser.fitted(EXAMPLES, seed=0)


@pytest.fixture(scope="module")
def info(tmp_path_factory):
    folder = save_tiny_bert(tmp_path_factory.mktemp("bert"))
    settings = tiny_settings(SETTINGS.train_coref, folder, caption_guess_objects=False)
    return CorefInfo(synthetic=True, detect=SETTINGS.detect, settings=settings, negatives=NEGATIVES)


@pytest.mark.parametrize("noun", SCENES)
def test_an_untrained_resolver_prefers_the_phrase_that_the_guesser_expects(noun, guesser, info):
    torch.manual_seed(0)
    model = VisCoref.untrained(info.model_copy(update={"guessed_words": guesser.words})).eval()
    model.guesser.load_state_dict(guesser.state_dict())
    torch.nn.init.constant_(model.phrase_scorer[-1].bias, -100)
    one = build_input(made_up("k", "the tail", SCENES[noun]), "pool", NEGATIVES, seed=0)
    (found,) = model.decode([replace(one, pool=[PoolPhrase(("a", other), None) for other in SCENES])])
    assert list(SCENES)[found.same_entity[-1, : len(SCENES)].argmax()] == noun


def test_in_training_a_dialog_gets_the_guess_of_a_network_that_never_saw_it(info):
    lone = made_up("k", "a zebra", "is it striped")
    guesser = CaptionGuesser.fitted(EXAMPLES + [GuessingExample(*map(tuple, lone.sentences))] * 300, seed=0)
    model = VisCoref.untrained(info.model_copy(update={"guessed_words": guesser.words}))
    one = build_input(lone, "pool", NEGATIVES, seed=0)
    batch = model.batcher.inputs([replace(one, pool=[phrase for phrase in one.pool if phrase.span])])
    unseen, mean = (guesser.train(mode)(batch)[0, 0, 0] for mode in (True, False))
    assert unseen < min(mean, 0)


def test_the_objects_decide_what_the_words_leave_open(info):
    nouns = ("dog", "pizza")
    examples = [
        GuessingExample(("a", noun), ("is", "it", word), [CLASS_IDS[noun]])
        for noun in nouns
        for word in ("big", "small", "brown", "hot", "old", "nice")
    ] * 50
    guesser = CaptionGuesser.fitted(examples, seed=0, reads_objects=True).eval()
    batcher = VisCoref.untrained(info.model_copy(update={"guessed_words": guesser.words})).batcher
    for row, noun in enumerate(nouns):
        one = build_input(made_up("k", "a b", "is it big", objects=[CLASS_IDS[noun]]), "pool", NEGATIVES, 0)
        batch = batcher.inputs([replace(one, pool=[PoolPhrase(("a", other), None) for other in nouns])])
        gains = guesser(batch)[0, :, 0]
        assert gains[row] > 0 > gains[1 - row]


def test_the_seed_decides_the_weights(guesser):
    torch.testing.assert_close(CaptionGuesser.fitted(EXAMPLES, seed=0).state_dict(), guesser.state_dict())
    other = CaptionGuesser.fitted(EXAMPLES, seed=1)
    assert not next(other.parameters()).equal(next(guesser.parameters()))


def test_a_model_folder_that_says_nothing_of_a_guesser_opens_without_one(info, tmp_path):
    VisCoref.untrained(info).save(tmp_path)
    stored = json.loads((tmp_path / "model.json").read_text())
    del stored["guessed_words"], stored["settings"]["caption_guess_dialogs"]
    (tmp_path / "model.json").write_text(json.dumps(stored))
    assert not [name for name in load_resolver(tmp_path).state_dict() if "guess" in name]
