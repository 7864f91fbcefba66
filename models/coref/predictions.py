"""From any system's mentions and clusters to VisPro's prediction format."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import PronounType
from viscoref.english.analysis import Span
from viscoref.models.coref.inputs import CorefInput


class Decoded(NamedTuple):
    """One dialog. Its candidates are the pool's phrases, then `mentions`."""

    mentions: list[Span]
    same_entity: NDArray[np.float32]  # [candidates, candidates]
    groups: list[list[int]]  # each cluster's candidate indices, in order
    type_logits: NDArray[np.float32] | None  # [mentions, types], if the network has a head for them
    alignment: NDArray[np.float32] | None  # [mentions, 1 + objects], if asked for; "null" is first


def prediction(
    key: str,
    one: CorefInput,
    mentions: list[Span],
    groups: list[list[int]],
    type_logits: NDArray[np.float32] | None,
) -> CorefPrediction:
    """Build one dialog's prediction from its mentions and clusters.

    `mentions` must be in order and include every pronoun. `groups` index the candidates, which are the pool's
    phrases followed by the mentions.
    """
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
            int(
                PronounType.LISTED
                if member in resolved
                else unresolved_type(type_logits, member - len(one.pool))
            ),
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


def unresolved_type(type_logits: NDArray[np.float32] | None, mention: int) -> PronounType:
    """The type of a pronoun with no antecedent. Without logits it is NON_REFERENTIAL, the more frequent."""
    if type_logits is None:
        return PronounType.NON_REFERENTIAL
    return PronounType(1 + int(type_logits[mention, 1:].argmax()))


def ordered_for_scoring(clusters: list[list[Span]], pronouns: set[int]) -> list[list[Span]]:
    """Sort the clusters so that those with a phrase like "his hat" come last.

    The official scorer takes the first cluster that has a mention starting at the pronoun.
    """
    return sorted(
        map(sorted, clusters),
        key=lambda spans: (any(first in pronouns and last > first for first, last in spans), spans),
    )
