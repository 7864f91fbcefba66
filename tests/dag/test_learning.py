"""Both models learn, and use the picture. The dialogs chose neither weights nor checkpoint."""

from dataclasses import replace
from itertools import chain

import pytest
import torch

from viscoref.corpora.strings import StoredStrings
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.systems import load_resolver
from viscoref.models.dialog.ranking import rank
from viscoref.models.dialog.systems import load_ranker
from viscoref.pipelines.data.coref_data import evaluation_dialogs
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.evaluation.results import results
from viscoref.pipelines.evaluation.scoring import ranking_dialogs
from viscoref.scores.coref import count_links, link_scores
from viscoref.scores.ranking import score_ranks


def untrained(model):
    torch.manual_seed(0)
    return type(model).untrained(model.info).eval()


def shifted(dialogs):
    return zip(dialogs, [*dialogs[1:], dialogs[0]], strict=True)


class TestResolver:
    @pytest.fixture
    def model(self, demo_run):
        return load_resolver(demo_run.output("train_coref", "main"))

    @pytest.fixture
    def dialogs(self, demo_run):
        return evaluation_dialogs(demo_run.output("ingest"), "test", RegionStore(demo_run.output("detect")))

    def f1(self, model, dialogs, protocol):
        return link_scores(count_links(dialogs, predict(model, dialogs, protocol)))["overall"]["f1"]

    @pytest.mark.parametrize("protocol", ["pool", "caption"])
    def test_beats_its_untrained_self_and_the_nearest_phrase(self, demo_run, model, dialogs, protocol):
        trained, baseline = (found.scores[protocol] for found in results(demo_run, "coref"))
        assert trained["f1_interval"]["low"] > baseline["f1_interval"]["high"]
        assert self.f1(model, dialogs[:30], protocol) > self.f1(untrained(model), dialogs[:30], protocol) + 20

    def test_shuffling_the_pictures_hurts(self, demo_run, model, dialogs):
        shuffled = [replace(dialog, objects=other.objects) for dialog, other in shifted(dialogs)]
        assert self.f1(model, shuffled, "pool") < results(demo_run, "coref")[0].scores["pool"]["f1"] - 1


class TestRanker:
    @pytest.fixture
    def model(self, demo_run):
        return load_ranker(demo_run.output("train_dialog", "main"))

    def mrr(self, workspace, model, shuffle=False, count=None):
        dialogs = ranking_dialogs(workspace.output("options"))[:count]
        inputs = RankerInputs(
            model, StoredStrings(workspace.output("analyse")), RegionStore(workspace.output("detect"))
        )
        ranked = [
            rank(model, inputs.cache, one, inputs.picture(other if shuffle else one))
            for one, other in shifted(dialogs)
        ]
        return score_ranks(dialogs, list(chain.from_iterable(ranked)), [])["mrr"]

    def test_beats_its_untrained_self_and_answer_frequency(self, demo_run, model):
        trained, baseline = (found.scores for found in results(demo_run, "dialog"))
        assert trained["mrr_interval"]["low"] > baseline["mrr_interval"]["high"]
        assert self.mrr(demo_run, model, count=8) > self.mrr(demo_run, untrained(model), count=8) + 20

    def test_shuffling_the_pictures_hurts(self, demo_run, model):
        # A model that ignores the picture loses exactly 0. This one's loss varies with the CPU and torch.
        assert self.mrr(demo_run, model, shuffle=True) < results(demo_run, "dialog")[0].scores["mrr"] - 1
