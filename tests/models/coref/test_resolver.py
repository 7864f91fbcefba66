import copy
import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from tests.models.coref.resolving import NEGATIVES, inputs_of, made_up, sample_dialogs
from tests.models.tiny import POSITIONS, SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.errors import InputError
from viscoref.core.model_info import CorefInfo
from viscoref.corpora.records import PronounType
from viscoref.models.coref.chains import cluster, same_entity
from viscoref.models.coref.decoding import predict, predict_inputs
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.inputs import POOL_SIZE, build_input
from viscoref.models.coref.predictions import ordered_for_scoring
from viscoref.models.coref.systems import load_resolver
from viscoref.models.coref.targets import training_batch, vd_ref_example, vispro_labels
from viscoref.models.dialog.systems import load_ranker
from viscoref.scores.coref import count_links

both_protocols = pytest.mark.parametrize("protocol", ["pool", "caption"])


@pytest.fixture(scope="module", params=["", "is it he a man dog wet b c big"], ids=["plain", "guessing"])
def model(request, tmp_path_factory):
    # The threshold is low enough for random weights to link something.
    settings = tiny_settings(
        SETTINGS.train_coref,
        save_tiny_bert(tmp_path_factory.mktemp("bert")),
        visual_weight=0.4,
        link_threshold=0.02,
    )
    info = CorefInfo(synthetic=True, detect=SETTINGS.detect, settings=settings, negatives=NEGATIVES)
    return VisCoref.untrained(info.model_copy(update={"guessed_words": request.param.split()})).eval()


@pytest.fixture(scope="module")
def dialogs(tmp_path_factory):
    return sample_dialogs(tmp_path_factory.mktemp("data"))


@pytest.fixture
def set_threshold(model, monkeypatch):
    def set_to(value):
        settings = model.info.settings.model_copy(update={"link_threshold": value})
        monkeypatch.setattr(model, "info", model.info.model_copy(update={"settings": settings}))

    return set_to


def reordered(one, seed):
    return replace(one, pool=random.Random(seed).sample(one.pool, len(one.pool)))


@both_protocols
def test_predictions_do_not_change_when_the_labels_are_removed(protocol, model, dialogs):
    predictions = predict(model, dialogs, protocol)
    assert predictions[0].predicted_clusters
    unlabelled = [replace(dialog, pronouns=None, clusters=None) for dialog in dialogs]
    assert predict(model, unlabelled, protocol) == predictions


def test_scoring_in_blocks_of_rows_gives_the_same_results(model, dialogs, monkeypatch):
    inputs = inputs_of(dialogs, "pool")
    whole = model.decode(inputs)
    monkeypatch.setattr("viscoref.models.coref.row_blocks._VALUES_IN_BLOCK", 100)
    for expected, found in zip(whole, model.decode(inputs), strict=True):
        np.testing.assert_allclose(found.same_entity, expected.same_entity, atol=1e-6)


def test_the_network_treats_every_place_in_the_pool_alike(model, dialogs):
    (one,) = inputs_of(dialogs[:1], "pool")
    other = reordered(one, seed=1)
    first, second = model.decode([one, other])
    order = [*map(one.pool.index, other.pool), *range(POOL_SIZE, len(first.same_entity))]
    np.testing.assert_allclose(second.same_entity, first.same_entity[np.ix_(order, order)], atol=1e-6)
    assert not np.allclose(second.same_entity, first.same_entity, atol=1e-6)


@pytest.mark.parametrize("threshold", [0.01, 0.02, 0.03])
def test_predictions_do_not_change_when_the_pool_is_reordered(threshold, model, dialogs, set_threshold):
    set_threshold(threshold)
    keys, inputs = [dialog.key for dialog in dialogs], inputs_of(dialogs, "pool")
    predictions = predict_inputs(model, keys, inputs)
    assert predictions[0].predicted_clusters
    for seed in range(4):
        assert predict_inputs(model, keys, [reordered(one, seed) for one in inputs]) == predictions


def test_the_pools_order_does_not_choose_between_two_equal_phrases(model, dialogs, set_threshold):
    (one,) = inputs_of(dialogs[1:2], "pool")
    twins = [phrase for phrase in one.pool if phrase.span]
    one = replace(one, words=["he"], sentence_of=[1], speaker_of=[0], pool=twins)
    # Enough for the pronoun to join one twin, and too little for the other to follow.
    set_threshold(0.75 * float(model.decode([one])[0].same_entity[0, 2]))
    first, second = predict_inputs(model, ["k", "k"], [one, replace(one, pool=twins[::-1])])
    assert first == second and len(first.predicted_clusters[0]) == 2


def test_a_pool_has_the_captions_phrases_and_negatives_that_the_dialog_lacks(dialogs):
    for seed in range(20):
        one = build_input(dialogs[0], "pool", NEGATIVES * 2, seed)
        assert one.words[:2] == ["is", "it"] and one.offset == 6
        assert len({phrase.words for phrase in one.pool}) == len(one.pool) == POOL_SIZE
        own = {phrase.span: phrase.words for phrase in one.pool if phrase.span}
        assert own == {(0, 1): ("a", "man"), (3, 4): ("a", "dog")}


def test_a_pool_that_cannot_be_filled_is_refused(dialogs):
    with pytest.raises(InputError, match="too few phrases"):
        build_input(dialogs[0], "pool", NEGATIVES[:5], seed=0)
    with pytest.raises(InputError, match="no correct_caption_NPs"):
        build_input(replace(dialogs[0], caption_phrases=None), "pool", NEGATIVES, seed=0)


def test_a_dialogs_loss_does_not_depend_on_its_batch(model, dialogs):
    examples = [
        (one, vispro_labels(dialog))
        for protocol in ("pool", "caption")
        for one, dialog in zip(inputs_of(dialogs, protocol), dialogs, strict=True)
    ]
    together = model(training_batch(model.batcher, examples))
    alone = [model(training_batch(model.batcher, [example])) for example in examples]
    for name, loss in together.items():
        assert loss > 0
        torch.testing.assert_close(loss, sum(losses[name] for losses in alone))


@both_protocols
def test_a_dialog_without_any_mention_gets_an_empty_prediction(protocol, model):
    silent = copy.deepcopy(model)
    torch.nn.init.constant_(silent.phrase_scorer[-1].bias, -100)
    (prediction,) = predict(silent, [made_up("k", "the tail", "yes")], protocol)
    assert prediction.predicted_clusters == prediction.pronoun_types == []


def test_a_dialogs_links_do_not_depend_on_its_batch(model, dialogs):
    lone_pronoun = made_up("lone", "a dog", "it")
    inputs = inputs_of([*dialogs, lone_pronoun], "pool") + inputs_of(dialogs, "caption")
    for one, together in zip(inputs, model.decode(inputs), strict=True):
        (alone,) = model.decode([one])
        assert together.mentions == alone.mentions
        np.testing.assert_allclose(together.same_entity, alone.same_entity, atol=1e-6)


def test_every_trainable_weight_gets_a_gradient(model, dialogs):
    examples = list(zip(inputs_of(dialogs, "pool"), map(vispro_labels, dialogs), strict=True))
    examples.append((*inputs_of(dialogs[:1], "caption"), vispro_labels(dialogs[0])))
    loss = sum(model(training_batch(model.batcher, examples)).values())
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    for name, gradient in zip(weights, torch.autograd.grad(loss, list(weights.values())), strict=True):
        assert gradient.isfinite().all(), name
        assert gradient.any() or name.endswith("bias"), name  # a softmax cancels some biases


def test_the_detected_objects_change_the_links(model, dialogs):
    seen, blind = model.decode(inputs_of([dialogs[0], replace(dialogs[0], objects=[])], "caption"))
    assert not np.allclose(seen.same_entity, blind.same_entity, atol=1e-5)


@both_protocols
def test_a_saved_model_predicts_the_same(protocol, model, dialogs, tmp_path):
    model.save(tmp_path)
    loaded = load_resolver(tmp_path).cpu()
    assert loaded.info == model.info and not loaded.training
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert predict(loaded, dialogs, protocol) == predict(model, dialogs, protocol)
    assert len({path.stat().st_mode for path in tmp_path.rglob("*.*")}) == 1


@pytest.mark.parametrize(
    "name", ["model.json", "weights.safetensors", "encoder/config.json", "encoder/tokenizer.json"]
)
@pytest.mark.parametrize("lost", [False, True], ids=["cut", "lost"])
def test_a_damaged_model_folder_is_refused(name, lost, model, tmp_path):
    model.save(tmp_path)
    path = tmp_path / name
    path.unlink() if lost else path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=r"damaged|holds no model"):
        load_resolver(tmp_path)


def test_a_resolver_is_not_taken_for_a_ranker(model, tmp_path):
    model.save(tmp_path)
    with pytest.raises(InputError, match="holds a coref model"):
        load_ranker(tmp_path)


@both_protocols
def test_a_dialog_longer_than_the_encoder_keeps_every_word(protocol, model):
    dialog = made_up("long", "a dog", *["is it wet", "yes , the umbrella is"] * 20, "is he")
    (one,) = inputs_of([dialog], protocol)
    texts = model.batcher.inputs([one]).dialogs
    assert len(texts.pieces) > 1 and texts.pieces.shape[1] <= POSITIONS
    first_pieces = model.tokenizer.convert_ids_to_tokens(
        texts.pieces.flatten()[texts.word_starts[0]].tolist()
    )
    assert first_pieces == ["u" if word == "umbrella" else word for word in one.words]
    (prediction,) = predict(model, [dialog], protocol)
    pronouns = [index for index, word in enumerate(dialog.words) if word in ("it", "he")]
    assert [word for word, _ in prediction.pronoun_types] == pronouns


def test_the_scorer_finds_each_negative_where_the_prediction_puts_it(model, dialogs):
    (prediction,) = predict(model, dialogs[:1], "pool")
    assert len(prediction.cdd_sentences) == POOL_SIZE - 2
    words = dialogs[0].words + [word for phrase in prediction.cdd_sentences for word in phrase]
    spans = [span for found in prediction.predicted_clusters for span in found if span[0] >= 22]
    assert spans and all(words[first : last + 1] in prediction.cdd_sentences for first, last in spans)
    assert count_links(dialogs[:1], [prediction])["overall/gold"] == 1


def test_same_entity_sums_over_every_choice_of_antecedents():
    pool, mentions = 2, 3
    choices = [np.random.default_rng(row).dirichlet(np.ones(1 + pool + row)) for row in range(mentions)]
    expected = np.zeros((pool + mentions, pool + mentions))
    for drawn in product(*(range(len(choice)) for choice in choices)):
        entity = list(range(pool))
        for pick in drawn:
            entity.append(entity[pick - 1] if pick else len(entity))
        chance = np.prod([choice[pick] for choice, pick in zip(choices, drawn, strict=True)])
        expected += chance * np.equal.outer(entity, entity)
    antecedent = np.array([np.pad(choice[1:], (0, mentions - row)) for row, choice in enumerate(choices)])
    np.testing.assert_allclose(same_entity(torch.tensor(antecedent).float()[None])[0], expected, atol=1e-6)


def test_a_group_is_joined_on_its_mean_and_not_on_one_link():
    same = np.array([[1, 0.9, 0.6], [0.9, 1, 0.2], [0.6, 0.2, 1]], np.float32)
    assert cluster(same, 0.5) == [[0, 1]]
    assert cluster(same, 0.35) == [[0, 1, 2]]


def test_a_cluster_whose_phrase_begins_with_a_pronoun_goes_last():
    his_hat, his = [(9, 9), (0, 1), (5, 6)], [(2, 3), (5, 5)]
    assert ordered_for_scoring([his_hat, his], {5, 9}) == [his, sorted(his_hat)]


def test_vd_ref_keeps_the_innermost_phrases_and_types_its_pronouns():
    dialog = made_up("k", "a man with a dog", "is he wet", "is it a ball")
    dialog = replace(dialog, clusters=[[(0, 4), (0, 1), (6, 6)], [(9, 9), (10, 11)]], caption_phrases=None)
    dialog, labels = vd_ref_example(dialog, parsed_phrases=[(1, 1), (3, 4)])
    assert dialog.caption_phrases == [(0, 1), (3, 4)]
    assert labels.types == {6: PronounType.LISTED, 9: PronounType.UNLISTED}
    assert labels.clusters == [[(0, 1), (6, 6)], [(10, 11)]]


def test_projecting_words_equals_projecting_spans(model, dialogs):
    batch = model.batcher.inputs(inputs_of(dialogs, "caption"))
    encoded = model.encode(batch)
    expected = model.phrase_scorer(model.spans.vectors(encoded.dialogs, batch.spans))[..., 0]
    torch.testing.assert_close(model.phrase_logits(encoded, batch), expected)
