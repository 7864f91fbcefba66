"""From the network's scores to mentions, clusters and VisPro's prediction format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from viscoref._files import seed_from
from viscoref._formats.predictions import CorefPrediction
from viscoref._formats.records import CorefDialog, PronounType
from viscoref._settings import CorefProtocol
from viscoref._text.analysis import Span
from viscoref.models.base import to_device
from viscoref.models.coref.batches import mention_batch
from viscoref.models.coref.inputs import CorefInput, build_input
from viscoref.models.coref.network import VisCoref
from viscoref.models.coref.targets import overlap
from viscoref.models.precision import mixed_precision

# Low, because a phrase's probability is split among its possible boundaries, and a spare one does no harm.
_MIN_PHRASE_PROBABILITY = 0.15
_WORDS_IN_BATCH = 1500


class Decoded(NamedTuple):
    """One dialog. Its candidates are the pool's phrases, then `mentions`."""

    mentions: list[Span]
    same_entity: NDArray[np.float32]  # [candidates, candidates]
    groups: list[list[int]]  # of candidates, each in order
    type_logits: NDArray[np.float32]  # [mentions, types]
    alignment: NDArray[np.float32] | None  # [mentions, 1 + objects], if asked for; "null" is first


def predict(
    model: VisCoref, dialogs: Sequence[CorefDialog], protocol: CorefProtocol
) -> list[CorefPrediction]:
    predictions = {}
    for rows in batches_by_length({row: len(dialog.words) for row, dialog in enumerate(dialogs)}):
        group = [dialogs[row] for row in rows]
        inputs = [build_input(one, protocol, model.info.negatives, seed_from(one.key)) for one in group]
        for prediction in predict_inputs(model, [one.key for one in group], inputs):
            predictions[prediction.doc_key] = prediction
    return [predictions[dialog.key] for dialog in dialogs]


def predict_inputs(
    model: VisCoref, keys: Sequence[str], inputs: Sequence[CorefInput]
) -> list[CorefPrediction]:
    # Equal phrases tie, and clustering would choose between them by their places in the pool.
    inputs = [
        replace(one, pool=sorted(one.pool, key=lambda phrase: (phrase.words, phrase.span or ())))
        for one in inputs
    ]
    return [
        _prediction(key, one, found.mentions, found.groups, found.type_logits)
        for key, one, found in zip(keys, inputs, decode(model, inputs), strict=True)
    ]


@torch.inference_mode()
def decode(model: VisCoref, inputs: Sequence[CorefInput], align: bool = False) -> list[Decoded]:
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
        groups = cluster(same, model.info.settings.link_threshold)
        aligned = None if alignment is None else alignment[row, :, : 1 + len(one.objects)].numpy()
        decoded.append(Decoded(spans, same, groups, links.type_logits[row].cpu().numpy(), aligned))
    return decoded


def cluster(same: NDArray[np.float32], threshold: float) -> list[list[int]]:
    """Join groups while their members' mean probability of being one entity reaches the threshold."""
    if len(same) < 2:
        return []
    tree = linkage(1 - same[np.triu_indices(len(same), 1)], method="average")
    groups = defaultdict(list)
    for member, group in enumerate(fcluster(tree, 1 - threshold, criterion="distance")):
        groups[group].append(member)
    return [members for members in groups.values() if len(members) > 1]


def ordered_for_scoring(clusters: list[list[Span]], pronouns: set[int]) -> list[list[Span]]:
    """The scorer takes the first cluster with a mention that starts at a pronoun, so "his hat" goes last."""
    return sorted(
        map(sorted, clusters),
        key=lambda spans: (any(first in pronouns and last > first for first, last in spans), spans),
    )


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


def _prediction(
    key: str, one: CorefInput, mentions: list[Span], groups: list[list[int]], type_logits: NDArray[np.float32]
) -> CorefPrediction:
    negatives = sorted(phrase.words for phrase in one.pool if phrase.span is None)
    place_of, end = {}, one.offset + len(one.words)
    for words in negatives:
        place_of[words], end = (end, end + len(words) - 1), end + len(words)
    places = [phrase.span or place_of[phrase.words] for phrase in one.pool]
    places += [(first + one.offset, last + one.offset) for first, last in mentions]
    pronouns = {len(one.pool) + mentions.index((word, word)) for word in one.pronouns}

    # Members are in reading order, so a pronoun has an antecedent once a phrase has come before it.
    resolved = {
        member
        for group in groups
        for member in pronouns.intersection(group)
        if any(other < member and other not in pronouns for other in group)
    }
    types = [
        (
            places[member][0],
            PronounType.LISTED.value
            if member in resolved
            else 1 + int(type_logits[member - len(one.pool), 1:].argmax()),
        )
        for member in sorted(pronouns)
    ]
    clusters = [[places[member] for member in group] for group in groups if resolved.intersection(group)]
    return CorefPrediction(
        doc_key=key,
        predicted_clusters=ordered_for_scoring(clusters, {word for word, _ in types}),
        cdd_sentences=[list(words) for words in negatives],
        pronoun_types=types,
    )
