"""Training targets from VisPro's and VD-Ref's labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from viscoref.corpora.coco import CLASS_IDS, CLASSES_BY_NOUN
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS
from viscoref.models.base import padded
from viscoref.models.coref.batches import Batcher, InputBatch, MentionBatch, mention_batch
from viscoref.models.coref.inputs import CorefInput

IGNORED = -100
_PERSONAL_PRONOUNS = {(word,) for word in ("he", "him", "his", "she", "her")}


@dataclass(frozen=True)
class Labels:
    """Offsets are over the whole dialog."""

    phrases: list[Span]
    types: dict[int, PronounType]  # of the labelled pronouns, by word
    clusters: list[list[Span]]
    phrases_known_until: int  # `phrases` is complete up to this word


class Targets(NamedTuple):
    is_phrase: Tensor  # [dialogs, spans]: 1, 0 or IGNORED
    antecedents: Tensor  # [dialogs, mentions, 1 + candidates]: the right choices; "none" is first
    links: Tensor  # [dialogs, mentions, candidates]: a pronoun's phrases; 1, 0 or IGNORED
    types: Tensor  # [dialogs, mentions]
    objects: Tensor  # [dialogs, candidates, 1 + objects]: the right alignments; none where they are unknown
    in_caption: Tensor  # [dialogs, pool]: 1, 0 or IGNORED


class TrainingBatch(NamedTuple):
    inputs: InputBatch
    mentions: MentionBatch
    targets: Targets


def vispro_labels(dialog: CorefDialog) -> Labels:
    pronouns = dialog.pronouns or []
    clusters: list[set[Span]] = []
    for pronoun in pronouns:
        if pronoun.antecedents:
            cluster = {(pronoun.word, pronoun.word), *pronoun.antecedents}
            joined = cluster.union(*(other for other in clusters if other & cluster))
            clusters = [other for other in clusters if not other & cluster] + [joined]
    return Labels(
        phrases=sorted(
            {span for pronoun in pronouns for span in (*pronoun.candidates, *pronoun.antecedents)}
        ),
        types={pronoun.word: pronoun.type for pronoun in pronouns},
        clusters=[sorted(cluster) for cluster in clusters],
        phrases_known_until=max((pronoun.word for pronoun in pronouns), default=0),
    )


def vd_ref_example(dialog: CorefDialog, parsed_phrases: list[Span]) -> tuple[CorefDialog, Labels]:
    """Turn a VD-Ref dialog into a training example.

    VD-Ref marks only phrases that can have a box, and nests them. The innermost are kept, and the parser's
    phrases are added where they don't overlap.
    """
    marked = {span for cluster in dialog.clusters or [] for span in cluster}
    pronouns = {first for first, last in marked if first == last and dialog.words[first].lower() in PRONOUNS}
    by_length = sorted(
        marked - {(word, word) for word in pronouns}, key=lambda span: (span[1] - span[0], span)
    )
    phrases: list[Span] = []
    for span in (*by_length, *parsed_phrases):
        if not any(overlap(span, other) for other in phrases):
            phrases.append(span)
    clusters, types = [], {}
    for cluster in dialog.clusters or []:
        kept = [span for span in cluster if span in phrases or (span[0] == span[1] and span[0] in pronouns)]
        named_at = min((span[0] for span in kept if span in phrases), default=len(dialog.words))
        for word in (first for first, last in kept if (first, last) not in phrases):
            types[word] = PronounType.LISTED if named_at < word else PronounType.UNLISTED
        clusters.append([span for span in kept if span[0] >= named_at])
    in_caption = sorted(span for span in phrases if span[1] < len(dialog.sentences[0]))
    return replace(dialog, caption_phrases=in_caption), Labels(sorted(phrases), types, clusters, 0)


def overlap(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def training_batch(batcher: Batcher, examples: Sequence[tuple[CorefInput, Labels]]) -> TrainingBatch:
    """Link targets are between the labelled phrases. Finding those phrases is a separate target."""
    inputs = [one for one, _ in examples]
    batch = batcher.inputs(inputs)
    mentions = [_mentions(one, labels) for one, labels in examples]
    links = [
        _link_targets(one, labels, spans, batch.pool.shape[1])
        for (one, labels), spans in zip(examples, mentions, strict=True)
    ]
    targets = Targets(
        is_phrase=padded(
            [
                phrase_targets(*example, spans)
                for example, spans in zip(examples, batch.spans.numpy(), strict=True)
            ],
            IGNORED,
        ),
        antecedents=padded([antecedents for antecedents, _, _ in links], False, bool),
        links=padded([same for _, same, _ in links], IGNORED),
        types=padded([types for _, _, types in links], IGNORED),
        objects=padded(
            [
                _object_targets(*example, spans, batch.pool.shape[1])
                for example, spans in zip(examples, mentions, strict=True)
            ],
            False,
            bool,
        ),
        in_caption=padded([[phrase.span is not None for phrase in one.pool] for one in inputs], IGNORED),
    )
    return TrainingBatch(batch, mention_batch(inputs, mentions), targets)


def _mentions(one: CorefInput, labels: Labels) -> list[Span]:
    phrases = {
        (first - one.offset, last - one.offset) for first, last in labels.phrases if first >= one.offset
    }
    return sorted(phrases | {(word, word) for word in one.pronouns})


def phrase_targets(one: CorefInput, labels: Labels, spans: NDArray[np.int64]) -> NDArray[np.int64]:
    phrases, placed = set(labels.phrases), spans + one.offset
    is_phrase = [(first, last) in phrases for first, last in placed.tolist()]
    return np.where((spans[:, 0] >= 0) & (placed[:, 1] < labels.phrases_known_until), is_phrase, IGNORED)


def _object_targets(
    one: CorefInput, labels: Labels, mentions: list[Span], pool_width: int
) -> NDArray[np.bool_]:
    """Mark the right objects for each candidate: the one that its noun names, or else "null".

    All members of a cluster get the objects of the cluster's phrases.
    """
    right = np.zeros((pool_width + max(len(mentions), 1), 1 + len(one.objects)), dtype=bool)
    if not one.objects:
        return right
    candidates = {row: (phrase.span, phrase.words) for row, phrase in enumerate(one.pool)}
    for row, (first, last) in enumerate(mentions, pool_width):
        candidates[row] = ((first + one.offset, last + one.offset), tuple(one.words[first : last + 1]))
    classes = one.classes
    for row, (_, words) in candidates.items():
        named = (
            {CLASS_IDS["person"]} if words in _PERSONAL_PRONOUNS else CLASSES_BY_NOUN.get(words[-1], set())
        )
        right[row, 1:] = [found in named for found in classes]
    for cluster in labels.clusters:
        rows = [row for row, (span, _) in candidates.items() if span in cluster]
        phrases = [row for row in rows if candidates[row][1][-1] not in PRONOUNS]
        right[rows] = right[phrases].any(0)
    for row, (span, words) in candidates.items():
        # Nothing says what a pronoun stands for if it is unlabelled, or if no phrase names its referent.
        is_pronoun = span is not None and len(words) == 1 and words[0] in PRONOUNS
        is_unknown = span and is_pronoun and labels.types.get(span[0]) in (None, PronounType.UNLISTED)
        right[row, 0] = not (right[row].any() or is_unknown)
    return right


def _link_targets(
    one: CorefInput, labels: Labels, mentions: list[Span], pool_width: int
) -> tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.int64]]:
    candidates: list[Span | None] = [phrase.span for phrase in one.pool]
    candidates += [None] * (pool_width - len(one.pool))
    candidates += [(first + one.offset, last + one.offset) for first, last in mentions]
    pronouns = {(word + one.offset, word + one.offset) for word in one.pronouns}
    cluster_of: dict[Span | None, list[Span]] = {
        span: cluster for cluster in labels.clusters for span in cluster
    }

    rows = max(len(mentions), 1)
    antecedents = np.zeros((rows, 1 + pool_width + rows), dtype=bool)
    links = np.full((rows, pool_width + rows), IGNORED)
    types = np.full(rows, IGNORED)
    for row, mention in enumerate(candidates[pool_width:]):
        assert mention is not None
        if mention in pronouns and mention[0] not in labels.types:
            continue
        preceding, cluster = candidates[: pool_width + row], cluster_of.get(mention)
        same = [cluster is not None and cluster_of.get(other) is cluster for other in preceding]
        right = same
        if mention in pronouns:
            types[row] = labels.types[mention[0]]
            links[row, : len(preceding)] = np.where([other in pronouns for other in preceding], IGNORED, same)
        elif cluster is None:
            # Only what a pronoun refers to is clustered, and only up to the last such pronoun. So this
            # phrase may well corefer with another unclustered one, or with a cluster that has ended.
            right = [
                other is not None and (other not in cluster_of or cluster_of[other][-1] < mention)
                for other in preceding
            ]
        antecedents[row, 1 : 1 + len(preceding)] = right
        antecedents[row, 0] = not any(same)
    links[:, len(one.pool) : pool_width] = IGNORED
    return antecedents, links, types
