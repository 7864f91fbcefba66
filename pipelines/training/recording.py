"""Writing into a resolver's folder what it has trained on."""

from math import ceil
from pathlib import Path

from viscoref.core.resolver_settings import FineTunedSettings, TrainedResolverSettings
from viscoref.corpora.trained_on import TrainedOn
from viscoref.pipelines.data.coref_data import CorefData
from viscoref.pipelines.training.text_mixture import TextMixture


def record_training(folder: Path, data: CorefData, settings: TrainedResolverSettings) -> None:
    """Of the pointer's corpora, only the texts that it drew count, so that the others can still be scored."""
    record, pointer_share = data.learnt_earlier, 0.0
    if isinstance(settings, FineTunedSettings) and (pointer_share := settings.pointer_share):
        # A teacher reads the same stream of texts, and may read further.
        steps = max(settings.steps, settings.teacher_steps if settings.self_training_share else 0)
        mixture = TextMixture(data.texts, settings.shares, settings.seed)
        record |= TrainedOn.of(mixture.sources(ceil(steps * pointer_share) * settings.batch_size))
    if pointer_share < 1:
        parsed = (one for one, _ in (*data.vd_ref, *data.chats))
        record |= TrainedOn.of([*data.vispro, *parsed, *data.model_labelled])
    record.save(folder)
