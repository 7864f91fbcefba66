"""From a network's scores to mentions and clusters."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from viscoref._files import seed_from
from viscoref._formats.predictions import CorefPrediction
from viscoref._formats.records import CorefDialog
from viscoref._settings import CorefProtocol
from viscoref._text.analysis import Span
from viscoref.models.base import to_device
from viscoref.models.coref.batches import mention_batch
from viscoref.models.coref.chains import decide_groups
from viscoref.models.coref.end_to_end import EndToEnd
from viscoref.models.coref.inputs import CorefInput, build_input
from viscoref.models.coref.networks import CorefNetwork
from viscoref.models.coref.predictions import Decoded, prediction
from viscoref.models.coref.targets import overlap
from viscoref.models.precision import mixed_precision

# Low, because a phrase's probability is split among its possible boundaries, and a spare one does no harm.
_MIN_PHRASE_PROBABILITY = 0.15
_WORDS_IN_BATCH = 1500


def predict(
    model: CorefNetwork, dialogs: Sequence[CorefDialog], protocol: CorefProtocol
) -> list[CorefPrediction]:
    predictions = {}
    for rows in batches_by_length({row: len(dialog.words) for row, dialog in enumerate(dialogs)}):
        group = [dialogs[row] for row in rows]
        inputs = [build_input(one, protocol, model.info.negatives, seed_from(one.key)) for one in group]
        for found in predict_inputs(model, [one.key for one in group], inputs):
            predictions[found.doc_key] = found
    return [predictions[dialog.key] for dialog in dialogs]


def predict_inputs(
    model: CorefNetwork, keys: Sequence[str], inputs: Sequence[CorefInput]
) -> list[CorefPrediction]:
    inputs = [one.with_sorted_pool() for one in inputs]
    return [
        prediction(key, one, found.mentions, found.groups, found.type_logits)
        for key, one, found in zip(keys, inputs, decode(model, inputs), strict=True)
    ]


@torch.inference_mode()
def decode(model: CorefNetwork, inputs: Sequence[CorefInput], align: bool = False) -> list[Decoded]:
    if isinstance(model, EndToEnd):
        return model.decode(inputs, align)
    settings = model.info.settings
    batch = to_device(model.batcher.inputs(inputs), model.device)
    with mixed_precision(model.device):
        encoded = model.encode(batch)
        probabilities = model.phrase_logits(encoded, batch).sigmoid().cpu().numpy()
        mentions = list(map(_find_mentions, inputs, batch.spans.cpu().numpy(), probabilities))
        found = to_device(mention_batch(inputs, mentions), model.device)
        links = model.link(encoded, batch, found)
        alignment = None
        if align:
            phrases = model.spans(encoded.dialogs, found.spans)
            alignment = model.visual.alignment(phrases, encoded.objects, batch.objects >= 0).float().cpu()
    pool_width, decoded = batch.pool.shape[1], []
    for row, (one, spans) in enumerate(zip(inputs, mentions, strict=True)):
        real = [*range(len(one.pool)), *range(pool_width, pool_width + len(spans))]
        same = links.same_entity[row].cpu().numpy()[np.ix_(real, real)]
        choices = links.log_antecedent[row, : len(spans)].cpu().numpy()
        groups = decide_groups(settings, choices[:, [0, *(1 + column for column in real)]], same)
        types = links.type_logits[row].cpu().numpy() if settings.type_loss_weight else None
        aligned = None if alignment is None else alignment[row, :, : 1 + len(one.objects)].numpy()
        decoded.append(Decoded(spans, same, groups, types, aligned))
    return decoded


def batches_by_length(words: Mapping[int, int]) -> Iterator[list[int]]:
    """The keys of `words`, in groups that need little padding."""
    group: list[int] = []
    for key in sorted(words, key=words.__getitem__):
        if group and (len(group) + 1) * words[key] > _WORDS_IN_BATCH:
            yield group
            group = []
        group.append(key)
    if group:
        yield group


def _find_mentions(
    one: CorefInput, spans: NDArray[np.int64], probabilities: NDArray[np.float32]
) -> list[Span]:
    likely = np.flatnonzero((probabilities > _MIN_PHRASE_PROBABILITY) & (spans[:, 0] >= 0))
    phrases: list[Span] = []
    for first, last in spans[likely[np.argsort(-probabilities[likely])]].tolist():
        if not any(overlap((first, last), other) for other in phrases):
            phrases.append((first, last))
    return sorted(phrases + [(word, word) for word in one.pronouns])
