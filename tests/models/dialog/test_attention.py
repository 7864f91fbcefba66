from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.models.dialog.ranking import CAPTION, DIALOG, PICTURE
from tests.models.tiny import library_twin
from viscoref.corpora.records import CorefDialog, Pronoun, PronounType, string_id
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.evaluation.attention_analyses import (
    analysed_sentences,
    antecedent_ranks,
    antecedent_recall,
    attention_shares,
    dialog_attention,
)


def utterances_of(cache):
    caption, *turns = cache.subwords([string_id(text) for text in (CAPTION, *DIALOG.turns)])
    return [cache.with_cls(caption), *turns]


@pytest.mark.parametrize("attention", ["shared", "cross"])
@torch.no_grad()
def test_the_map_is_the_mean_of_berts_own_weights(attention, build, cache, monkeypatch):
    model, embedded = build(attention=attention), []
    embed = model.embed
    monkeypatch.setattr(model, "embed", lambda packed: embedded.append(embed(packed)) or embedded[-1])
    found = model.attention_map(utterances_of(cache), PICTURE)

    time = torch.tensor([*found.sentences, *[-1] * (len(PICTURE.boxes) + 1)]) * (attention == "shared")
    mask = torch.where(time <= time[:, None], 0.0, -torch.inf)[None, None]
    hidden, weights = embedded[0][None], []
    for layer in library_twin(model).bert.encoder.layer:
        weights.append(layer.attention.self(hidden, attention_mask=mask)[1])
        hidden = layer(hidden, attention_mask=mask)
    expected = torch.cat(weights).mean((0, 1))[: len(found.subwords)]
    np.testing.assert_allclose(np.hstack([found.to_subwords, found.to_regions]), expected, atol=1e-5)


@pytest.fixture
def looking_at(model, strings, monkeypatch):
    """A ranker whose every subword attends to one word alone, so that the analyses have known answers."""

    def ranker(word):
        attention_map = model.attention_map

        def planted(*arguments):
            found = attention_map(*arguments)
            weights = (found.sentences <= found.sentences[:, None]) * (
                found.subwords == model.tokenizer.convert_tokens_to_ids(word)
            )
            return replace(found, to_subwords=weights.astype(np.float32))

        monkeypatch.setattr(model, "attention_map", planted)
        return RankerInputs(model, strings, None)

    return ranker


def test_attention_is_counted_by_distance_and_by_kind(looking_at):
    # "dog" is in the first question, which is 2 and 4 utterances before the other two.
    by_distance, by_kind = attention_shares([dialog_attention(looking_at("dog"), DIALOG)])
    assert [point["distance"] for point in by_distance] == [1, 2, 3, 4]
    assert [point["attention"] for point in by_distance] == pytest.approx([0, 50, 0, 100])
    assert by_kind["noun"] > 0 == by_kind["other"]


def test_the_example_is_a_pronoun_after_the_first_round(looking_at):
    subwords = dialog_attention(looking_at("man"), DIALOG).example["pieces"]
    assert [(one["text"], one["sentence"]) for one in subwords if one["is_the_pronoun"]] == [("he", 3)]
    assert [one["text"] for one in subwords if one["attention"]] == ["man"]


@pytest.mark.parametrize(("word", "expected"), [("dog", [100, 100, 100]), ("man", [0, 0, 100])])
def test_antecedents_are_found_through_words_of_several_subwords(word, expected, looking_at):
    sentences = [["Elderly", "bald", "man", "with", "the", "dog", "."], ["is", "it", "wet", "?"], ["no", "."]]
    pronoun = Pronoun(8, PronounType.LISTED, [], [(4, 5)], True)
    dialog = CorefDialog("k", "vispro", "7", sentences, ["c", "q", "a"], None, None, [pronoun], None)
    sentences = analysed_sentences(dialog, LexiconAnalyser())
    points = antecedent_recall(antecedent_ranks(looking_at(word), dialog, sentences))
    assert [point["recall"] for point in points] == expected
    # The pronoun sees 17 other subwords, of which 2 are the antecedent's.
    assert points[0]["chance"] == pytest.approx(100 * (1 - 12 * 11 / (17 * 16)))
