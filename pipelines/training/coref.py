"""Training the resolver."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from viscoref._files import seed_from
from viscoref._formats.model_info import CorefInfo
from viscoref._formats.records import CorefDialog
from viscoref._metrics.coref import count_links, link_scores
from viscoref._settings import CorefSettings
from viscoref.models.coref.decoding import predict
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.network import VisCoref
from viscoref.models.coref.targets import Labels, TrainingBatch, training_batch, vd_ref_example, vispro_labels
from viscoref.pipelines.coref_data import CorefData
from viscoref.pipelines.training.order import shuffled_index
from viscoref.pipelines.training.task import Rank, TrainingTask


class CorefTask(TrainingTask):
    settings: CorefSettings
    criterion = "f1"  # the mean over the protocols

    def __init__(self, info: CorefInfo, data: CorefData) -> None:
        self.info, self.settings, self._data = info, info.settings, data

    def build_model(self) -> VisCoref:
        return VisCoref.untrained(self.info)

    def batch(self, model: VisCoref, step: int, positions: Sequence[int]) -> TrainingBatch:
        # With one protocol and one seed, a step's pools share most negatives, which are then encoded once.
        protocol = self.settings.protocols[step % len(self.settings.protocols)]
        seed = seed_from(self.settings.seed, step)
        examples = [
            (build_input(dialog, protocol, self.info.negatives, seed), labels)
            for dialog, labels in map(self._example, positions)
        ]
        return training_batch(model.batcher, examples)

    def validate(self, model: VisCoref, rank: Rank) -> Counter[tuple[str, str]]:
        dialogs = rank.share(self._data.val)
        return Counter(
            {
                (protocol, name): count
                for protocol in self.settings.protocols
                for name, count in count_links(dialogs, predict(model, dialogs, protocol)).items()
            }
        )

    def scores(self, counts: Counter[tuple[str, str]]) -> dict[str, float]:
        scores = {}
        for protocol in self.settings.protocols:
            own = Counter({name: count for (found, name), count in counts.items() if found == protocol})
            scores[f"{protocol}/f1"] = link_scores(own)["overall"]["f1"]
        return {"f1": fmean(scores.values()), **scores}

    def _example(self, position: int) -> tuple[CorefDialog, Labels]:
        data, seed = self._data, self.settings.seed
        share = self.settings.vd_ref_share if data.vd_ref else 0
        vd_ref_before = int(position * share)
        if int((position + 1) * share) > vd_ref_before:
            return vd_ref_example(*data.vd_ref[shuffled_index(vd_ref_before, (len(data.vd_ref),), seed)[1]])
        dialog = data.vispro[shuffled_index(position - vd_ref_before, (len(data.vispro),), seed)[1]]
        return dialog, vispro_labels(dialog)
