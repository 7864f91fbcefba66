"""Training the ranker."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean

import torch

from viscoref._files import seed_from
from viscoref._formats.model_info import DialogInfo
from viscoref._formats.strings import StoredStrings
from viscoref._formats.tables import DIALOGS, shards
from viscoref._metrics.ranking import rank_scores, ranks_from, round_ndcg, true_ranks
from viscoref._settings import DialogSettings
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.network import DialogTransformer
from viscoref.models.dialog.ranking import score_options
from viscoref.models.dialog.sampling import Example
from viscoref.models.dialog.targets import TrainingBatch, training_batch
from viscoref.pipelines.dense_labels import DenseLabels
from viscoref.pipelines.option_pool import read_answer_counts
from viscoref.pipelines.ranker_inputs import RankerInputs
from viscoref.pipelines.region_store import RegionStore
from viscoref.pipelines.training.order import ShuffledDialogs, shuffled_index
from viscoref.pipelines.training.task import Rank, TrainingTask


class DialogTask(TrainingTask):
    settings: DialogSettings

    def __init__(
        self,
        info: DialogInfo,
        options: Path,
        analysed: Path,
        detected: Path,
        sample: Sequence[str],
        dense: DenseLabels | None = None,
    ) -> None:
        """`sample` names some training pictures, by which the region features are standardised."""
        self.info, self.settings = info, info.settings
        self._options, self._analysed, self._detected = options, analysed, detected
        self._sample, self._dense = sample, dense
        self.criterion = "ndcg" if dense else "mrr"
        self._inputs: RankerInputs | None = None

    def build_model(self) -> DialogTransformer:
        model = DialogTransformer.untrained(self.info)
        self._negatives = Negatives(
            self.settings,
            model.encoder.get_input_embeddings().weight,
            read_answer_counts(self._options),
        )
        if self.info.feature_width:
            found = filter(None, map(RegionStore(self._detected).get, self._sample))
            model.region_embedding.calibrate(
                torch.stack([torch.tensor(one.features).float() for one in found])
            )
        return model

    def batch(self, model: DialogTransformer, step: int, positions: Sequence[int]) -> TrainingBatch:
        inputs, examples = self._inputs_of(model), []
        seed, first_dense_step = self.settings.seed, self.settings.steps - self.settings.dense_steps
        for position in positions:
            if self._dense and step >= first_dense_step:
                dialog, dense = self._dense.train[
                    shuffled_index(position, (len(self._dense.train),), seed)[1]
                ]
            else:
                dialog, dense = self._train.at(position), None
            examples.append(Example(dialog, inputs.picture(dialog), seed_from(seed, position), dense))
        return training_batch(
            examples, inputs.cache, self._negatives, self.settings, model.tokenizer.mask_token_id
        )

    def validate(self, model: DialogTransformer, rank: Rank) -> Counter[tuple[str, float]]:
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
            scores = score_options(model, inputs.cache, dialog, inputs.picture(dialog), {number: options})
            counts["ndcg", round_ndcg(label.relevance, ranks_from(scores[number], options))] += 1
        return counts

    def scores(self, counts: Counter[tuple[str, float]]) -> dict[str, float]:
        ranks = Counter(int(value) for name, value in counts.elements() if name == "rank")
        gains = [value for name, value in counts.elements() if name == "ndcg"]
        return rank_scores(ranks) | ({"ndcg": 100 * fmean(gains)} if gains else {})

    @cached_property
    def _train(self) -> ShuffledDialogs:
        return ShuffledDialogs(shards(self._options / "train"), self.settings.seed)

    def _inputs_of(self, model: DialogTransformer) -> RankerInputs:
        if self._inputs is None or self._inputs.model is not model:
            self._inputs = RankerInputs(model, StoredStrings(self._analysed), RegionStore(self._detected))
        return self._inputs
