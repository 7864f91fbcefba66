"""Training the ranker."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import torch

from viscoref._files import seed_from
from viscoref._formats.model_info import DialogInfo
from viscoref._formats.strings import StoredStrings
from viscoref._formats.tables import DIALOGS, shards
from viscoref._metrics.ranking import rank_scores, true_ranks
from viscoref._settings import DialogSettings
from viscoref.models.dialog.negatives import Likeness
from viscoref.models.dialog.network import DialogTransformer
from viscoref.models.dialog.targets import Example, TrainingBatch, training_batch
from viscoref.pipelines.ranker_inputs import RankerInputs
from viscoref.pipelines.region_store import RegionStore
from viscoref.pipelines.training.order import ShuffledDialogs
from viscoref.pipelines.training.task import Rank, TrainingTask


class DialogTask(TrainingTask):
    settings: DialogSettings
    criterion = "mrr"

    def __init__(
        self, info: DialogInfo, options: Path, analysed: Path, detected: Path, sample: Sequence[str]
    ) -> None:
        """`sample` names some training pictures, by which the region features are standardised."""
        self.info, self.settings = info, info.settings
        self._options, self._analysed, self._detected = options, analysed, detected
        self._sample = sample
        self._inputs: RankerInputs | None = None

    def build_model(self) -> DialogTransformer:
        model = DialogTransformer.untrained(self.info)
        self._likeness = Likeness(model.encoder.get_input_embeddings().weight)
        if self.info.feature_width:
            found = filter(None, map(RegionStore(self._detected).get, self._sample))
            model.region_embedding.calibrate(
                torch.stack([torch.tensor(one.features).float() for one in found])
            )
        return model

    def batch(self, model: DialogTransformer, step: int, positions: Sequence[int]) -> TrainingBatch:
        inputs, examples = self._inputs_of(model), []
        for position in positions:
            dialog = self._train.at(position)
            examples.append(Example(dialog, inputs.picture(dialog), seed_from(self.settings.seed, position)))
        return training_batch(
            examples, inputs.cache, self._likeness, self.settings, model.tokenizer.mask_token_id
        )

    def validate(self, model: DialogTransformer, rank: Rank) -> Counter[int]:
        dialogs = rank.share(list(DIALOGS.read_folder(self._options / "holdout")))
        return Counter(true_ranks(dialogs, chain.from_iterable(self._inputs_of(model).rank(dialogs))))

    def scores(self, counts: Counter[int]) -> dict[str, float]:
        return rank_scores(counts)

    @cached_property
    def _train(self) -> ShuffledDialogs:
        return ShuffledDialogs(shards(self._options / "train"), self.settings.seed)

    def _inputs_of(self, model: DialogTransformer) -> RankerInputs:
        if self._inputs is None or self._inputs.model is not model:
            self._inputs = RankerInputs(model, StoredStrings(self._analysed), RegionStore(self._detected))
        return self._inputs
