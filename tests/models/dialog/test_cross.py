"""The paper's form: one pass an option."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.models.dialog.ranking import (
    ANSWERS,
    CAPTION,
    DIALOG,
    PICTURE,
    ROUNDS,
    batch_of,
    close_to,
    every_round,
    random_picture,
    with_and_without_picture,
)
from tests.models.tiny import library_twin
from viscoref.corpora.records import Dialog, string_id
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.ranking import rank, score_options
from viscoref.models.dialog.systems import load_ranker
from viscoref.models.dialog.transformer import sentence_embedding
from viscoref.pipelines.training.loop import schedule
from viscoref.workspace.creating import create_workspace


@pytest.fixture(scope="module")
def cross(build):
    return build(attention="cross")


@with_and_without_picture
@torch.no_grad()
def test_a_score_is_berts_on_the_papers_sequence_alone(picture, cross, cache):
    scores = score_options(cross, cache, DIALOG, picture, every_round(DIALOG))
    bert = library_twin(cross).bert
    for number, choice in ((0, 0), (1, 2), (2, 39)):
        texts = [CAPTION, *DIALOG.turns[: 2 * number + 1], ANSWERS[choice]]
        caption, *turns = cache.subwords([string_id(text) for text in texts])
        parts = [
            cache.with_cls(caption),
            *(one if place % 2 else one[:, :-1] for place, one in enumerate(turns)),
        ]
        ids, tags = torch.tensor(np.concatenate(parts, axis=1)).long()
        assert (ids == cross.tokenizer.sep_token_id).sum() == number + 2
        sentences = torch.arange(len(parts)).repeat_interleave(torch.tensor([one.shape[1] for one in parts]))
        words = bert.embeddings.word_embeddings(ids) + cross.tag_embedding(tags)
        embedded = bert.embeddings(
            inputs_embeds=(words + sentence_embedding(sentences, cross.width))[None],
            token_type_ids=sentences[None] % 2,
        )
        if picture:
            regions = cross.region_embedding(
                torch.tensor(picture.features)[None], torch.tensor(picture.boxes)[None]
            )
            embedded = torch.cat([embedded, regions], dim=1)
        expected = cross.answer_head(bert.encoder(embedded).last_hidden_state[0, 0])
        assert scores[number][choice] == close_to(expected.item())
        assert np.std(scores[number]) > 1e-3


def test_a_score_depends_on_neither_its_answer_nor_a_later_round(cross, cache):
    cut = Dialog("7", CAPTION, [ROUNDS[0], replace(ROUNDS[1], answer=None)])
    whole, short = (score_options(cross, cache, one, PICTURE, every_round(one))[1] for one in (DIALOG, cut))
    assert whole == close_to(short)


def test_training_takes_8_of_a_true_and_a_wrong_answer_in_each_of_10_rounds(build, cache):
    model, seen = build(attention="cross", mask_share=0.0), set()
    dialog = Dialog("7", "", [replace(ROUNDS[0], question="no")] * 10)
    for seed in range(20):
        batch = batch_of(model, cache, Example(dialog, None, seed))
        packed, targets = batch.packed, batch.answers.targets.flatten().tolist()
        owned = [packed.utterances == option for option in packed.options]
        assert [model.tokenizer.decode(packed.subwords[one][:-1]) == "yes" for one in owned] == targets
        samples = {
            (int(packed.sentences[one][0]), target) for one, target in zip(owned, targets, strict=True)
        }
        assert len(samples) == len(targets) == 8
        seen |= samples
    assert len(seen) == 20


def test_a_dialogs_loss_is_binary_and_does_not_depend_on_its_batch(cross, cache):
    examples = [Example(Dialog("1", "", ROUNDS), None, 1), Example(DIALOG, PICTURE, 2)]
    examples.append(Example(Dialog("2", CAPTION, ROUNDS[1:]), random_picture(1), 3))
    together = cross(batch_of(cross, cache, *examples))
    alone = [cross(batch_of(cross, cache, example)) for example in examples]
    assert set(together) == {"answer", "word", "tag", "region"}
    for name, loss in together.items():
        torch.testing.assert_close(loss, sum(losses[name] for losses in alone))
    batch = batch_of(cross, cache, examples[0])
    chances = cross.option_scores(cross.encode(batch.packed), batch.packed).sigmoid()
    right = torch.where(batch.answers.targets[:, 0] == 1, chances, 1 - chances)
    torch.testing.assert_close(alone[0]["answer"], -right.log().mean())


def test_a_saved_model_gives_the_same_scores(cross, cache, tmp_path):
    cross.save(tmp_path)
    assert rank(load_ranker(tmp_path).cpu(), cache, DIALOG, PICTURE) == rank(cross, cache, DIALOG, PICTURE)


def test_the_full_profile_has_the_papers_schedule_and_sizes(tmp_path):
    settings = create_workspace(tmp_path, "full", None).settings.dialog_variant("cross")
    rates = [settings.learning_rate * schedule(step, settings) for step in (0, 30_000, 69_999)]
    assert rates == pytest.approx([5e-6, 5e-5, 5e-6], rel=0.01)
    assert (settings.batch_size * settings.samples_per_dialog, settings.max_positions) == (32, 256)


@pytest.mark.parametrize("profile", ["cpu", "full"])
def test_the_six_rows_have_no_matcher_and_differ_in_the_constraints_alone(tmp_path, profile):
    params = create_workspace(tmp_path, profile, None).settings

    def switches(name):
        settings = params.dialog_variant(name).model_dump()
        assert settings.pop("matcher_epochs") == 0
        own = [bool(settings.pop(key)) for key in ("tag_embedding", "tag_loss_weight", "sentence_embedding")]
        assert settings.items() <= params.train_dialog.model_dump().items()
        return "".join(letter for letter, on in zip("ELS", own, strict=True) if on)

    names = ("baseline", "tag_embedding_only", "tag_loss_only", "c1", "c2", "c1_c2")
    assert list(map(switches, names)) == ["", "E", "L", "EL", "S", "ELS"]
