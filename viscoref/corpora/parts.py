"""Long documents in overlapping parts, for the networks that compare every phrase with every other."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.corpora.vispro import MAX_WORDS
from viscoref.english.analysis import Span

_OVERLAP = 400


def part_starts(dialog: CorefDialog) -> range:
    """A dialog with a caption stays whole, since its readers have limited its length."""
    length = len(dialog.words) if dialog.source == "chat" else 0
    return range(0, max(length - _OVERLAP, 1), MAX_WORDS - _OVERLAP)


def parts_of(dialog: CorefDialog) -> list[CorefDialog]:
    return [part_at(dialog, start) for start in part_starts(dialog)]


def part_at(dialog: CorefDialog, start: int) -> CorefDialog:
    """A pronoun whose antecedents are all in earlier parts is unknown in this one."""
    if len(part_starts(dialog)) == 1:
        return dialog
    offsets = accumulate(map(len, dialog.sentences), initial=0)
    said = [
        (speaker, words)
        for speaker, sentence, offset in zip(dialog.speakers, dialog.sentences, offsets, strict=False)
        if (words := sentence[max(start - offset, 0) : max(start + MAX_WORDS - offset, 0)])
    ]
    pronouns = [
        replace(
            one,
            word=one.word - start,
            candidates=spans_within(one.candidates, start),
            antecedents=antecedents,
        )
        for one in dialog.pronouns or []
        if start <= one.word < start + MAX_WORDS
        if (antecedents := spans_within(one.antecedents, start)) or one.type != PronounType.LISTED
    ]
    return replace(
        dialog,
        key=f"{dialog.key}@{start}",
        sentences=[[], *(words for _, words in said)],
        speakers=["caption", *(speaker for speaker, _ in said)],
        pronouns=pronouns,
        clusters=[own for cluster in dialog.clusters or [] if (own := spans_within(cluster, start))],
    )


def spans_within(spans: Iterable[Span], start: int) -> list[Span]:
    """Those in the part that begins at `start`, in its offsets."""
    return [
        (first - start, last - start) for first, last in spans if start <= first <= last < start + MAX_WORDS
    ]


def joined(dialog: CorefDialog, parts: Sequence[CorefPrediction]) -> CorefPrediction:
    """A pronoun in two parts goes by the first, which has more before it. Chains join at shared mentions."""
    if len(parts) == 1:
        return parts[0]
    types: dict[int, int] = {}
    clusters: list[set[Span]] = []
    for start, part in zip(part_starts(dialog), parts, strict=True):
        own = {word + start: type_ for word, type_ in part.pronoun_types if word + start not in types}
        for found in part.predicted_clusters:
            moved = {(first + start, last + start) for first, last in found}
            chain = {span for span in moved if span[0] < span[1] or span[0] not in types}
            if any((word, word) in chain for word in own):
                apart = [other for other in clusters if not other & chain]
                clusters = [*apart, chain.union(*(other for other in clusters if other & chain))]
        types |= own
    return CorefPrediction(
        doc_key=dialog.key,
        predicted_clusters=list(map(sorted, clusters)),
        pronoun_types=sorted(types.items()),
    )
