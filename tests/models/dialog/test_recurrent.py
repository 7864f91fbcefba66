from dataclasses import replace

import pytest
import torch

from tests.models.dialog.ranking import (
    DIALOG,
    OPTIONS,
    PICTURE,
    ROUNDS,
    close_to,
    every_round,
    random_picture,
    with_and_without_picture,
)
from tests.models.tiny import SETTINGS, changed
from viscoref.models.dialog.baselines.recurrent_inputs import rounds_batch
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.ranking import rank, score_options
from viscoref.models.dialog.systems import NETWORKS, load_ranker
from viscoref.workspace.creating import create_workspace

LONGER = replace(DIALOG, rounds=ROUNDS)


@pytest.fixture(scope="module", params=["late_fusion", "hierarchical", "memory_network"])
def new(request, model):
    def new(feature_width=8):
        changes = {"system": request.param, "recurrent_width": 16, "recurrent_layers": 2}
        settings = changed(model.info.settings, **changes, options_per_round=len(OPTIONS))
        info = model.info.model_copy(update={"settings": settings, "feature_width": feature_width})
        torch.manual_seed(0)
        ranker = NETWORKS[request.param].untrained(info).eval()
        ranker.start_training([random_picture(1), random_picture(2)] if feature_width else [], dict)
        return ranker

    return new


@with_and_without_picture
def test_a_score_depends_on_neither_the_answer_later_rounds_nor_other_options(new, cache, picture):
    ranker = new()
    together = score_options(ranker, cache, LONGER, picture, every_round(LONGER))
    for number, round_ in enumerate(ROUNDS):
        asked = replace(DIALOG, rounds=[*ROUNDS[:number], replace(round_, answer=None)])
        alone = score_options(ranker, cache, asked, picture, {number: OPTIONS[:4:-1]})
        assert alone[number] == close_to(together[number][:4:-1])


def test_the_caption_the_history_and_the_picture_all_count(new, cache):
    ranker = new()

    def scores(dialog=DIALOG, picture=PICTURE):
        return score_options(ranker, cache, dialog, picture, {1: OPTIONS})[1]

    assert scores(replace(DIALOG, caption="his tail")) != scores()
    assert scores(replace(DIALOG, rounds=[replace(ROUNDS[0], answer="no"), ROUNDS[1]])) != scores()
    assert scores(picture=random_picture(3)) != scores() != scores(picture=None)


def test_a_dialogs_loss_does_not_depend_on_its_batch(new, cache):
    ranker, examples = new(), [Example(DIALOG, None, 0), Example(LONGER, PICTURE, 1)]
    each = [ranker(ranker.training_batch([one], cache))["answer"].item() for one in examples]
    batch = ranker.training_batch(examples, cache)
    with torch.autocast("cpu", torch.bfloat16):
        assert ranker(batch)["answer"].item() == close_to(sum(each))


@pytest.mark.parametrize("feature_width", [8, None])
def test_it_learns_a_dialog_and_is_saved_without_the_encoders_layers(new, cache, tmp_path, feature_width):
    ranker, picture = new(feature_width), feature_width and PICTURE
    batch = ranker.training_batch([Example(DIALOG, picture, 0)], cache)
    optimiser, before = torch.optim.Adam(ranker.parameters(), 0.03), ranker(batch)["answer"].item()
    for _ in range(12):
        optimiser.zero_grad()
        ranker(batch)["answer"].backward()
        optimiser.step()
    assert ranker(batch)["answer"].item() < 0.7 * before
    for name, weight in ranker.named_parameters():
        assert not weight.requires_grad or weight.grad.any() or name.endswith("bias"), name
    ranker.save(tmp_path)
    ranked = rank(load_ranker(tmp_path).cpu(), cache, DIALOG, picture)
    assert ranked == rank(ranker, cache, DIALOG, picture)
    assert all(one.ranks[number] <= 5 for number, one in enumerate(ranked))
    assert [name for name in ranker.state_dict() if name.startswith("encoder.")] == ["encoder.weight"]


@pytest.mark.parametrize("profile", ["cpu", "full"])
def test_a_profile_gives_all_three_the_same_settings(profile, tmp_path):
    settings = create_workspace(tmp_path, profile, None).settings
    lf, hre, mn = (settings.dialog_variant(name).model_dump() for name in ("lf", "hre", "mn"))
    assert [one.pop("system") for one in (lf, hre, mn)] == ["late_fusion", "hierarchical", "memory_network"]
    assert lf == hre == mn and lf["steps"] > SETTINGS.dialog_variant("lf").steps


def test_an_option_that_several_rounds_have_is_encoded_once(cache):
    rounds = rounds_batch([(DIALOG, None, every_round(DIALOG))] * 2, cache, None)
    assert (len(rounds.options.subwords), len(rounds.option_of)) == (len(OPTIONS), 6 * len(OPTIONS))
