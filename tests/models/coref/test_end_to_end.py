import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.models.coref.resolving import NEGATIVES, inputs_of, made_up, sample_dialogs
from tests.models.tiny import SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.errors import InputError
from viscoref.core.model_info import CorefInfo
from viscoref.corpora.records import Pronoun, PronounType
from viscoref.models.coref.baselines import end_to_end
from viscoref.models.coref.baselines.frozen_states import KeptStates, every_layer
from viscoref.models.coref.baselines.glove import read_glove
from viscoref.models.coref.baselines.pruning import MAX_ANTECEDENTS, CoarseToFine, top_spans
from viscoref.models.coref.chains import best_link_groups
from viscoref.models.coref.decoding import predict, predict_inputs
from viscoref.models.coref.referents import find_referents
from viscoref.models.coref.systems import NETWORKS, load_resolver
from viscoref.models.coref.targets import vispro_labels
from viscoref.scores.coref import count_links

each_variant = pytest.mark.parametrize("variant", ["end_to_end", "end_to_end_visual", "viscoref"])


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    encoder = save_tiny_bert(tmp_path_factory.mktemp("bert"))

    def network(variant, **changes):
        settings = tiny_settings(SETTINGS.coref_variant(variant), encoder, **changes)
        width = 4 if settings.picture_vector else None
        torch.manual_seed(0)
        return (
            NETWORKS[settings.system]
            .untrained(
                CorefInfo(
                    synthetic=True,
                    detect=SETTINGS.detect,
                    settings=settings,
                    negatives=NEGATIVES,
                    picture_width=width,
                )
            )
            .eval()
        )

    return network


@pytest.fixture(scope="module")
def dialogs(tmp_path_factory):
    return [
        replace(one, picture_vector=np.ones(4, np.float16))
        for one in sample_dialogs(tmp_path_factory.mktemp("data"))
    ]


def loss_of(model, dialogs, protocol="pool", name="antecedent"):
    examples = list(zip(inputs_of(dialogs, protocol), map(vispro_labels, dialogs), strict=True))
    return model(model.training_batch(examples))[name]


@each_variant
def test_all_but_the_frozen_encoder_gets_a_gradient_that_does_not_depend_on_the_batch(
    variant, build, dialogs
):
    model = build(variant)
    together = loss_of(model, dialogs)
    torch.testing.assert_close(together, sum(loss_of(model, [one]) for one in dialogs))
    together.backward()
    for name, weight in model.named_parameters():
        assert (weight.grad is None) == name.startswith("encoder."), name
        assert weight.grad is None or weight.grad.any() or name.endswith("bias"), name


def test_it_learns_a_dialog_from_the_antecedent_loss_alone(build):
    he = Pronoun(5, PronounType.LISTED, [(0, 1), (3, 4)], [(3, 4)], True)
    # Its one word is the one span that pruning can keep.
    dialog = made_up("k", "a dog and a man", "he", phrases=[(0, 1), (3, 4)], objects=[1], pronouns=[he])
    model = build("viscoref", mention_loss_weight=0.0, scale_coarse_score=False)
    optimiser = torch.optim.Adam(model.parameters(), 1e-4)

    def correct():
        return count_links([dialog], predict_inputs(model, ["k"], inputs_of([dialog], "pool")))[
            "overall/correct"
        ]

    assert correct() == 0
    for _ in range(15):
        optimiser.zero_grad()
        loss_of(model, [dialog]).backward()
        optimiser.step()
    assert correct() == 1


def test_the_mention_loss_brings_the_pronoun_and_the_phrases_through_the_pruning(build):
    he = Pronoun(11, PronounType.LISTED, [(2, 3), (7, 8)], [(2, 3)], False)
    dialog = made_up("k", "a park", "a man stands next to a dog", "yes and he is very tall", pronouns=[he])
    model = build("end_to_end")
    optimiser = torch.optim.Adam(model.parameters(), 2e-3)

    def kept():
        batch = model.training_batch([(inputs_of([dialog], "pool")[0], None)])
        return {
            (first + 2, last + 2)
            for first, last in batch.documents[0].spans[model._score(batch)[0].kept].tolist()
        }

    wanted = {(2, 3), (7, 8), (11, 11)}
    assert not wanted <= kept()
    for _ in range(25):
        optimiser.zero_grad()
        loss_of(model, [dialog], name="mention").backward()
        optimiser.step()
    assert wanted <= kept()


def test_kept_states_equal_fresh_ones_and_spare_the_encoder(build):
    model, kept, rows = build("end_to_end"), KeptStates(), []
    first, second = (
        model.batcher.texts([text.split() for text in texts])
        for texts in (["a dog", "is he wet"], ["a man and a dog", "a dog"])
    )
    kept(model.encoder, first)
    expected = every_layer(model.encoder, second) * second.attended[..., None]
    model.encoder.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    torch.testing.assert_close(kept(model.encoder, second), expected)
    assert rows == [1]


@each_variant
def test_predictions_depend_neither_on_labels_nor_on_the_pools_order(variant, build, dialogs, monkeypatch):
    monkeypatch.setattr(end_to_end, "_SPANS_PER_WORD", 100)  # random weights would prune the pronouns
    model = build(variant, decoding="clusters", link_threshold=0.001)
    predictions = predict(model, dialogs, "pool")
    assert any(one.predicted_clusters for one in predictions)
    assert (
        predict(model, [replace(one, pronouns=None, clusters=None) for one in dialogs], "pool") == predictions
    )
    keys, inputs = [one.key for one in dialogs], inputs_of(dialogs, "pool")
    shuffled = [replace(one, pool=random.Random(0).sample(one.pool, len(one.pool))) for one in inputs]
    assert predict_inputs(model, keys, shuffled) == predict_inputs(model, keys, inputs)


@each_variant
def test_each_variant_reads_its_own_part_of_the_picture(variant, build, dialogs):
    model, dialog = build(variant), dialogs[0]
    changed = {
        "viscoref": replace(dialog, objects=[]),
        "end_to_end_visual": replace(dialog, picture_vector=None),
    }
    for reader, other in changed.items():
        assert torch.allclose(loss_of(model, [dialog]), loss_of(model, [other]), rtol=0, atol=1e-5) == (
            reader != variant
        )


def test_a_saved_model_needs_no_glove_file(build, dialogs, tmp_path):
    (tmp_path / "glove.txt").write_text(
        "The 1 2 3\r\nthe 0 0 0\n\n. . . 4 5 6\ndog 7 8 9\n", encoding="utf-8-sig"
    )
    model = build("viscoref", glove=str(tmp_path / "glove.txt"))
    assert model.words.glove.tolist() == [[0, 0, 0], [1, 2, 3], [4, 5, 6], [7, 8, 9]]
    (tmp_path / "glove.txt").unlink()
    model.save(tmp_path / "model")
    loaded = load_resolver(tmp_path / "model").cpu()
    torch.testing.assert_close(loss_of(loaded, dialogs), loss_of(model, dialogs))
    assert [len(found) for found in find_referents(loaded, dialogs[1:])] == [1, 0]


@pytest.mark.parametrize(
    "content", [b"", b"dog", b"a 1 2\nb 1\n", b"a 1 x\n", b"a 1 nan\n", b"PK\x03\x04\xff\xfe"]
)
def test_a_bad_glove_file_is_refused(content, tmp_path):
    (tmp_path / "glove.txt").write_bytes(content)
    with pytest.raises(InputError, match="name an unzipped GloVe text file"):
        read_glove(tmp_path / "glove.txt")


def test_a_dialog_with_only_a_caption_has_no_mentions_under_pool(build):
    (found,) = build("viscoref").decode(inputs_of([made_up("k", "a dog")], "pool"), align=True)
    assert found.mentions == found.groups == []


def test_the_top_spans_may_nest_but_not_cross():
    spans = torch.tensor([(0, 1), (0, 2), (1, 3), (2, 2), (3, 3)])
    assert top_spans(spans, torch.tensor([3.0, 5, 4, 2, 1]), 3).tolist() == [0, 1, 3]


def test_a_mention_keeps_its_best_earlier_candidates():
    pool, mentions = 30, 40
    liked = torch.zeros(pool + mentions).index_fill(0, torch.arange(MAX_ANTECEDENTS), 1000)
    _, allowed = CoarseToFine(8, 0, 0, 0)(
        torch.randn(pool + mentions, 8), liked, torch.zeros(mentions), torch.zeros(0), torch.zeros(())
    )
    for row, kept in enumerate(allowed):
        assert kept.nonzero()[:, 0].tolist() == list(range(min(pool + row, MAX_ANTECEDENTS)))


def test_best_links_join_into_chains():
    # Two pool phrases and three mentions, which choose the second phrase, nothing, and the first mention.
    assert best_link_groups(np.eye(6, dtype=np.float32)[[2, 0, 3]]) == [[1, 2, 4]]
