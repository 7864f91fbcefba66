import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.models.dialog.ranking import (
    ANSWERS,
    CAPTION,
    DIALOG,
    ENDLESS,
    OPTIONS,
    PICTURE,
    QUESTIONS,
    ROUNDS,
    batch_of,
    close_to,
    every_round,
    random_picture,
    with_and_without_picture,
)
from tests.models.tiny import POSITIONS, library_twin
from viscoref.core.errors import InputError, SettingsError
from viscoref.corpora.records import Dialog, Round, string_id
from viscoref.english.tags import TAGS
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.packing import pack
from viscoref.models.dialog.ranking import rank, rank_by_frequency, score_options
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.dialog.transformer import sentence_embedding
from viscoref.models.dialog.utterances import SubwordCache


@with_and_without_picture
def test_scoring_all_options_at_once_equals_scoring_each_alone(picture, model, cache):
    together = score_options(model, cache, DIALOG, picture, every_round(DIALOG))
    for number, scores in together.items():
        alone = [score_options(model, cache, DIALOG, picture, {number: [one]})[number][0] for one in OPTIONS]
        assert scores == close_to(alone)
        assert np.std(scores) > 1e-3


def test_a_score_depends_on_neither_the_other_options_nor_their_order(model, cache):
    expected = dict(zip(OPTIONS, score_options(model, cache, DIALOG, PICTURE, {2: OPTIONS})[2], strict=True))
    for seed in range(5):
        rng = random.Random(seed)
        options = [*rng.sample(OPTIONS, rng.randrange(1, len(OPTIONS))), string_id(ENDLESS)]
        *scores, _ = score_options(model, cache, DIALOG, PICTURE, {2: options, 0: options[::-1]})[2]
        assert scores == close_to([expected[option] for option in options[:-1]])


@torch.no_grad()
def test_a_score_does_not_depend_on_padding_to_other_dialogs(model, cache):
    dialogs = [(Dialog("1", "", ROUNDS[3:]), None), (DIALOG, PICTURE), (Dialog("2", CAPTION, ROUNDS), None)]
    dialogs.append((Dialog("3", "", ROUNDS[1:3]), random_picture(1)))
    packed = pack([(*cache.windows(one, every_round(one), POSITIONS), picture) for one, picture in dialogs])
    alone = [score_options(model, cache, one, picture, every_round(one)) for one, picture in dialogs]
    assert model.option_scores(model.encode(packed), packed).tolist() == close_to(
        [score for rounds in alone for scores in rounds.values() for score in scores]
    )


def test_a_score_depends_on_the_past_and_not_on_its_answer_or_a_later_round(model, cache):
    def second_round(rounds, caption=CAPTION, picture=PICTURE):
        dialog = Dialog("7", caption, rounds)
        return score_options(model, cache, dialog, picture, every_round(dialog))[1]

    first, second, third, fourth = ROUNDS
    expected = close_to(second_round([first, second, third]))
    assert second_round([first, replace(second, answer=None)]) == expected
    assert second_round([first, replace(second, answer="his tail"), fourth, third]) == expected
    assert second_round([replace(first, answer="no"), second]) != expected
    assert second_round([first, second], caption="") != expected
    assert second_round([first, second], picture=random_picture(1)) != expected


@with_and_without_picture
@torch.no_grad()
def test_the_packed_encoder_equals_bert_with_the_dense_mask(picture, model, cache):
    (window,) = cache.windows(DIALOG, every_round(DIALOG), POSITIONS)
    starts = np.cumsum([0, *(subwords.shape[1] for subwords in window.utterances)])
    # Each utterance and option: its subwords, first position, sentence, and a number of its own if an option.
    parts = [(subwords, starts[number], number, 0) for number, subwords in enumerate(window.utterances)]
    for question, options in window.options:
        for subwords in options:
            parts.append((subwords, starts[question + 1], question + 1, len(parts)))
    ids, tags, positions, sentences, owners = torch.tensor(
        [
            (subword, tag, start + place, sentence, owner)
            for subwords, start, sentence, owner in parts
            for place, (subword, tag) in enumerate(subwords.T.tolist())
        ]
    ).T
    bert = library_twin(model).bert
    words = bert.embeddings.word_embeddings(ids) + model.tag_embedding(tags)
    embedded = bert.embeddings(
        inputs_embeds=(words + sentence_embedding(sentences, model.width))[None],
        position_ids=positions[None],
        token_type_ids=sentences[None] % 2,
    )
    if picture:
        regions = model.region_embedding(
            torch.tensor(picture.features)[None], torch.tensor(picture.boxes)[None]
        )
        embedded = torch.cat([embedded, regions], dim=1)
        sentences = torch.cat([sentences, torch.full(regions.shape[1:2], -1)])
        owners = torch.cat([owners, torch.zeros(regions.shape[1])])
    earlier_context = (sentences < sentences[:, None]) & (owners == 0)
    itself = (sentences == sentences[:, None]) & (owners == owners[:, None])
    mask = torch.zeros(itself.shape).masked_fill(~(earlier_context | itself), -torch.inf)
    expected = bert.encoder(embedded, attention_mask=mask[None, None]).last_hidden_state[0]
    torch.testing.assert_close(model.encode(pack([(window, picture)])), expected, atol=1e-4, rtol=0)


def test_attention_grows_linearly_with_the_options(cache):
    def cells(repeats):
        (window,) = cache.windows(DIALOG, {2: OPTIONS * repeats}, POSITIONS)
        return sum(block.allowed.numel() for block in pack([(window, PICTURE)]).blocks)

    assert cells(20) < 2.2 * cells(10)


def test_the_sentence_embedding_gives_the_values_of_equation_8():
    embedded = sentence_embedding(torch.arange(21), 768)
    products = (embedded @ embedded[0]).tolist()
    expected = [0.038400, 0.038390, 0.038147, 0.037397, 0.034535]
    assert [products[distance] for distance in (0, 1, 5, 10, 20)] == pytest.approx(expected, abs=5e-7)
    assert products == sorted(products, reverse=True)


def test_a_masked_pronouns_tag_target_is_nn(model, cache):
    subwords = model.tokenizer.convert_ids_to_tokens(
        pack([(*cache.windows(DIALOG, {2: OPTIONS}, POSITIONS), None)]).subwords.tolist()
    )
    targets, unmasked = set(), set()
    for seed in range(20):
        batch = batch_of(model, cache, Example(DIALOG, None, seed))
        places, tags = batch.tags.places.tolist(), [TAGS[tag] for tag in batch.packed.tags]
        assert {tags[place] for place in places} == {"MASK"}
        targets |= {
            (subwords[place], TAGS[tag]) for place, tag in zip(places, batch.tags.targets, strict=True)
        }
        unmasked |= {tags[subwords.index("he")]} - {"MASK"}
    assert {tag for subword, tag in targets if subword in ("it", "he", "his")} == {"NN"}
    assert {("it", "NN"), ("he", "NN"), ("his", "NN"), ("the", "DT"), ("is", "VBZ")} <= targets
    assert unmasked == {"PRP"}


def test_training_masks_the_context_and_leaves_the_options_whole(model, cache):
    batch = batch_of(model, cache, Example(DIALOG, PICTURE, 0))
    packed = batch.packed
    options = [
        model.tokenizer.decode(packed.subwords[packed.utterances == one][:-1]) for one in packed.options
    ]
    assert options[::4] == ANSWERS[:3] and set(options) <= set(ANSWERS)
    assert all(len(set(options[first : first + 4])) == 4 for first in (0, 4, 8))
    assert packed.subwords[batch.words.places].unique().tolist() == [model.tokenizer.mask_token_id]
    assert len(batch.regions.places) and not packed.features[batch.regions.places.unbind(1)].any()
    assert PICTURE.features.all()


@pytest.mark.parametrize("max_positions", [POSITIONS, 40])
def test_a_dialogs_loss_does_not_depend_on_its_batch(max_positions, build, cache):
    model = build(max_positions=max_positions)
    examples = [Example(Dialog("1", "", ROUNDS), None, 1), Example(DIALOG, PICTURE, 2)]
    examples.append(Example(Dialog("2", CAPTION, ROUNDS[1:]), random_picture(1), 3))
    together = model(batch_of(model, cache, *examples))
    alone = [model(batch_of(model, cache, example)) for example in examples]
    assert set(together) == {"answer", "word", "tag", "region"}
    for name, loss in together.items():
        assert loss > 0
        torch.testing.assert_close(loss, sum(losses[name] for losses in alone))


def test_an_over_long_dialog_loses_its_oldest_rounds(build, cache):
    model, long = build(max_positions=48), Dialog("7", CAPTION, ROUNDS * 3)
    windows = cache.windows(long, every_round(long), 48)
    last = [
        model.tokenizer.decode(subwords[0], skip_special_tokens=True) for subwords in windows[-1].utterances
    ]
    assert last == [CAPTION, *long.turns[-len(last) : -1]] and 2 < len(last) < len(long.turns)

    scores = score_options(model, cache, long, PICTURE, every_round(long))
    kept = Dialog("7", CAPTION, long.rounds[-(len(last) // 2) :])
    assert list(scores) == list(range(12))
    assert scores[11] == close_to(
        score_options(model, cache, kept, PICTURE, every_round(kept))[len(kept.rounds) - 1]
    )


def test_a_question_longer_than_the_encoder_is_kept_whole_and_ranked(model, cache):
    dialog = Dialog("7", CAPTION, [ROUNDS[0], replace(ROUNDS[1], question=ENDLESS)])
    _, question = cache.windows(dialog, {1: OPTIONS}, POSITIONS)[0].utterances
    assert model.tokenizer.decode(question[0], skip_special_tokens=True) == ENDLESS
    ranked = rank(model, cache, dialog, None)
    assert [(found.round_id, sorted(found.ranks)) for found in ranked] == [
        (number, list(range(1, len(OPTIONS) + 1))) for number in (1, 2)
    ]


def test_only_rounds_with_options_are_ranked(model, cache):
    dialog = Dialog("7", CAPTION, [Round(QUESTIONS[0], "yes"), Round(QUESTIONS[1], None, OPTIONS)])
    assert [found.round_id for found in rank(model, cache, dialog, None)] == [2]
    (by_frequency,) = rank_by_frequency({string_id("no"): 9, string_id("his tail"): 2}, dialog)
    assert (by_frequency.round_id, by_frequency.ranks[1], by_frequency.ranks[3]) == (2, 1, 2)


def test_a_saved_model_gives_the_same_scores(model, cache, strings, tmp_path):
    model.save(tmp_path)
    loaded = load_ranker(tmp_path).cpu()
    assert score_options(
        loaded, SubwordCache(loaded.tokenizer, strings), DIALOG, PICTURE, {2: OPTIONS}
    ) == score_options(model, cache, DIALOG, PICTURE, {2: OPTIONS})


@pytest.mark.parametrize("change", [{"layers": 3}, {"max_positions": POSITIONS + 1}])
def test_a_setting_that_the_encoder_cannot_meet_is_refused(change, build):
    with pytest.raises(SettingsError, match=f"{next(iter(change))} is .*lower it"):
        build(**change)


def test_scores_that_are_not_numbers_are_not_ranked(build, cache):
    model = build()
    torch.nn.init.constant_(model.answer_head[0].bias, torch.nan)
    with pytest.raises(InputError, match="not numbers"):
        rank(model, cache, DIALOG, None)


def test_options_without_their_separator_are_as_independent(build, model, cache):
    bare, options = build(option_separator=False), [*OPTIONS, string_id("")]
    together = score_options(bare, cache, DIALOG, PICTURE, {0: options, 2: options[::-1]})[0]
    assert together == close_to(
        [score_options(bare, cache, DIALOG, PICTURE, {0: [one]})[0][0] for one in options]
    )
    with_separator = score_options(model, cache, DIALOG, PICTURE, {0: options})[0]
    assert together[-1] == close_to(with_separator[-1]) and together[:-1] != close_to(with_separator[:-1])
