"""Training the ranker."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

from viscoref.core.files import seed_from
from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import TrainedRankerSettings
from viscoref.corpora.strings import StoredStrings
from viscoref.corpora.tables import DIALOGS, shards
from viscoref.models.dialog.interface import Example, RankerNetwork
from viscoref.models.dialog.systems import network_class
from viscoref.pipelines.data.dense_labels import DenseLabels
from viscoref.pipelines.data.option_pool import read_answer_counts
from viscoref.pipelines.data.ranker_inputs import RankerInputs
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.runtime.addresses import Address, addresses_in
from viscoref.pipelines.training.order import ShuffledDialogs, shuffled_index
from viscoref.pipelines.training.task import Rank, TrainingTask, untrained_model
from viscoref.scores.ranking import rank_scores, ranks_from, round_ndcg, true_ranks


class DialogTask(TrainingTask):
    settings: TrainedRankerSettings

    def __init__(
        self,
        info: DialogInfo[TrainedRankerSettings],
        options: Path,
        analysed: Path,
        detected: Path,
        sample: Sequence[str],
        dense: DenseLabels | None = None,
    ) -> None:
        """`sample` names some training pictures, by which the region features are standardised."""
        self.info, self.settings = info, info.settings
        folders = {"options": options, "analysed": analysed, "detected": detected}
        self.addresses = addresses_in(info.settings) | {name: Address(path) for name, path in folders.items()}
        self._sample, self._dense = sample, dense
        self.criterion = "ndcg" if dense else "mrr"
        self._inputs: RankerInputs | None = None

    def build_model(self) -> RankerNetwork:
        model = untrained_model(network_class(self.settings.system), self.info, self.addresses)
        pictures = list(filter(None, map(self._inputs_of(model).picture_named, self._sample)))
        # Downloaded here, because the data loaders are forked and can't share a connection to storage.
        options = self._options
        model.start_training(pictures, lambda: read_answer_counts(options))
        return model

    def batch(self, model: RankerNetwork, step: int, positions: Sequence[int]) -> Any:
        inputs, examples = self._inputs_of(model), []
        seed, first_dense_step = self.settings.seed, self.settings.steps - self.settings.dense_steps
        for position in positions:
            if self._dense and step >= first_dense_step:
                dialog, dense = self._dense.train[
                    shuffled_index(position, (len(self._dense.train),), seed)[1]
                ]
            else:
                dialog, dense = self._train.at(position), None
            # Where every dialog has a picture, the network would otherwise never learn to answer without one.
            is_hidden = self._happens(self.settings.picture_dropout, position, "picture")
            picture = None if is_hidden else inputs.picture(dialog)
            examples.append(Example(dialog, picture, seed_from(seed, position), dense))
        return model.training_batch(examples, inputs.cache)

    def validate(self, model: RankerNetwork, rank: Rank) -> Counter[tuple[str, float]]:
        """How many rounds got each rank of the true answer, and each NDCG."""
        inputs, dialogs = (
            self._inputs_of(model),
            rank.share(list(DIALOGS.read_folder(self._options / "holdout"))),
        )
        counts = Counter[tuple[str, float]](
            ("rank", place) for place in true_ranks(dialogs, chain.from_iterable(inputs.rank(dialogs)))
        )
        for dialog, label in rank.share(self._dense.holdout if self._dense else []):
            number = label.round_id - 1
            options = dialog.rounds[number].options or []
            scores = inputs.scores(dialog, {number: options})
            counts["ndcg", round_ndcg(label.relevance, ranks_from(scores[number], options))] += 1
        return counts

    def scores(self, counts: Counter[tuple[str, float]]) -> dict[str, float]:
        ranks = Counter(int(value) for name, value in counts.elements() if name == "rank")
        gains = [value for name, value in counts.elements() if name == "ndcg"]
        return rank_scores(ranks) | ({"ndcg": 100 * fmean(gains)} if gains else {})

    @cached_property
    def _options(self) -> Path:
        return self.addresses["options"].local

    @cached_property
    def _train(self) -> ShuffledDialogs:
        return ShuffledDialogs(shards(self._options / "train"), self.settings.seed)

    def _inputs_of(self, model: RankerNetwork) -> RankerInputs:
        if self._inputs is None or self._inputs.model is not model:
            strings = StoredStrings(self.addresses["analysed"].local)
            self._inputs = RankerInputs(model, strings, RegionStore(self.addresses["detected"].local))
        return self._inputs
