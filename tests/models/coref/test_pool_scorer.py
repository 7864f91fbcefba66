from dataclasses import replace

import pytest
import torch

from tests.models.coref.resolving import NEGATIVES, inputs_of, made_up, sample_dialogs
from tests.models.tiny import SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.model_info import CorefInfo
from viscoref.corpora.coco import CLASS_IDS
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.inputs import PoolPhrase, build_input
from viscoref.models.coref.targets import vispro_labels

NOUNS = ("dog", "cat")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    encoder = save_tiny_bert(tmp_path_factory.mktemp("bert"))

    def build(**changes):
        settings = tiny_settings(SETTINGS.train_coref, encoder, pool_loss_weight=1.0, **changes)
        torch.manual_seed(0)
        return VisCoref.untrained(
            CorefInfo(synthetic=True, detect=SETTINGS.detect, settings=settings, negatives=[])
        )

    return build


def example(noun):
    """Only the objects say which of the two phrases is the caption's, and no pronoun is labelled."""
    dialog = made_up(noun, f"a {noun}", "is it wet", objects=[CLASS_IDS[noun]])
    pool = [PoolPhrase(("a", one), (0, 1) if one == noun else None) for one in NOUNS]
    return replace(build_input(dialog, "pool", NEGATIVES, 0), pool=pool), vispro_labels(dialog)


def links(model, examples):
    batch = model.training_batch(examples)
    return model.link(model.encode(batch.inputs), batch.inputs, batch.mentions)


def test_its_loss_alone_teaches_a_pronoun_to_take_the_phrase_that_the_objects_name(build):
    model, examples = build().eval(), list(map(example, NOUNS))
    optimiser = torch.optim.Adam(model.pool_scorer.parameters(), 0.03)
    for _ in range(30):
        optimiser.zero_grad()
        model(model.training_batch(examples))["pool"].backward()
        optimiser.step()
    with torch.no_grad():
        found = links(model, examples)
        assert (found.caption_logits > 0).tolist() == [[True, False], [False, True]]
        model.pool_scorer = None
        change = (found.log_antecedent - links(model, examples).log_antecedent)[:, 0, 1:3]
    assert (change.diagonal() > change.flip(1).diagonal() + 1).all()


@pytest.mark.parametrize("visual_weight", [0.0, 0.4])
@torch.no_grad()
def test_it_reads_neither_the_answer_nor_the_other_dialogs_of_its_batch(build, visual_weight, tmp_path):
    model, dialogs = build(visual_weight=visual_weight).eval(), sample_dialogs(tmp_path)
    examples = list(zip(inputs_of(dialogs, "pool"), map(vispro_labels, dialogs), strict=True))
    for (one, labels), together in zip(examples, links(model, examples).caption_logits, strict=True):
        unmarked = replace(one, pool=[replace(phrase, span=None) for phrase in one.pool])
        torch.testing.assert_close(
            links(model, [(unmarked, labels)]).caption_logits[0], together, atol=1e-4, rtol=0
        )


def test_a_batch_with_no_pool_has_no_such_loss(build):
    model, dialog = build(), made_up("k", "a dog", "is it wet")
    assert "pool" not in model(
        model.training_batch([(*inputs_of([dialog], "caption"), vispro_labels(dialog))])
    )
