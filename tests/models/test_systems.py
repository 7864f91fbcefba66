import torch
from transformers import AutoModel

from tests.models.dialog.ranking import DIALOG, TEXTS
from tests.models.tiny import SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import RANKERS
from viscoref.core.resolver_settings import RESOLVERS, TrainedResolverSettings
from viscoref.corpora.strings import FreshStrings
from viscoref.corpora.tables import DIALOGS
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref import systems as resolvers
from viscoref.models.dialog import systems as rankers
from viscoref.models.dialog.interface import RankerNetwork
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.training.dialog import DialogTask
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.task import Rank


def test_the_tables_have_the_systems_that_the_settings_allow():
    assert set(rankers.NETWORKS) == set(RANKERS.built_in)
    assert {*resolvers.NETWORKS, *resolvers.UNTRAINED_SYSTEMS} == set(RESOLVERS.built_in)
    for name, kind in RESOLVERS.built_in.items():
        assert issubclass(kind, TrainedResolverSettings) == (name in resolvers.NETWORKS)


class PrefersShortAnswers(RankerNetwork):
    auto_class = AutoModel

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def training_batch(self, examples, cache):
        return [lengths(cache, example.dialog.rounds[0].options) for example in examples]

    def forward(self, batch):
        return {"answer": sum(-(self.weight * one).log_softmax(0)[0] for one in batch)}

    def score_options(self, cache, dialog, picture, options):
        return [score for ids in options.values() for score in (self.weight * lengths(cache, ids)).tolist()]


def lengths(cache, ids):
    return torch.tensor([float(subwords.shape[1]) for subwords in cache.subwords(ids)])


def test_a_new_ranker_is_one_class_and_one_row(tmp_path, monkeypatch):
    monkeypatch.setitem(rankers.NETWORKS, "transformer", PrefersShortAnswers)
    strings = FreshStrings(TEXTS, LexiconAnalyser())
    monkeypatch.setattr(DialogTask, "_inputs_of", lambda _, model: RankerInputs(model, strings, None))
    for split in ("train", "holdout"):
        DIALOGS.write(tmp_path / split / "dialogs.parquet", [DIALOG])
    settings = tiny_settings(
        SETTINGS.train_dialog, save_tiny_bert(tmp_path / "bert"), steps=3, max_positions=128
    )
    common = {"synthetic": True, "detect": SETTINGS.detect, "analyse": SETTINGS.analyse}
    task = DialogTask(DialogInfo(**common, settings=settings, feature_width=None), *[tmp_path] * 3, [])
    learner = Learner(task, Rank(), torch.device("cpu"))
    learner.fit(lambda: None, lambda _: learner.model.save(tmp_path / "model"))
    assert learner.curve[-1]["val/mrr"] > 50 and rankers.load_ranker(tmp_path / "model").weight < 0
