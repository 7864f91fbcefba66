"""The resolver's input for a dialog under each protocol. It never contains the labels."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from viscoref.core.errors import InputError
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.coco import CLASS_IDS, CLASS_NAMES
from viscoref.corpora.records import CorefDialog
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS

POOL_SIZE = 30

Words = tuple[str, ...]


@dataclass(frozen=True)
class PoolPhrase:
    words: Words
    # Its place in the caption, or None for a negative. For losses and output only; the network never sees it.
    span: Span | None


@dataclass(frozen=True)
class CorefInput:
    words: list[str]
    sentence_of: list[int]
    speaker_of: list[int]
    offset: int  # the index of words[0] in the whole dialog
    pool: list[PoolPhrase]
    objects: list[Words]
    picture_vector: NDArray[np.float16] | None = field(default=None, compare=False)

    @property
    def pronouns(self) -> list[int]:
        return [index for index, word in enumerate(self.words) if word in PRONOUNS]

    @property
    def classes(self) -> list[int]:
        """The COCO id of each of `objects`."""
        return [CLASS_IDS[" ".join(name)] for name in self.objects]

    def with_sorted_pool(self) -> Self:
        """A copy with the pool sorted, so that the shuffled order can't decide between equal scores."""
        return replace(self, pool=sorted(self.pool, key=lambda phrase: (phrase.words, phrase.span or ())))

    def spans(self, max_words: int) -> list[Span]:
        """Every span that could be a noun phrase: within a sentence, and not a lone pronoun."""
        return [
            (first, last)
            for first, word in enumerate(self.words)
            for last in range(first + (word in PRONOUNS), min(first + max_words, len(self.words)))
            if self.sentence_of[first] == self.sentence_of[last]
        ]


def lower(words: Sequence[str]) -> Words:
    return tuple(word.lower() for word in words)


def build_input(
    dialog: CorefDialog, protocol: CorefProtocol, negatives: Sequence[str], seed: int
) -> CorefInput:
    """Dialogs that get the same `seed` try the negatives in the same order, and so share most of them."""
    skipped = 1 if protocol == "pool" else 0
    numbers = [number for number in range(skipped, len(dialog.sentences)) for _ in dialog.sentences[number]]
    offset = len(dialog.words) - len(numbers)
    speakers = sorted(set(dialog.speakers))
    has_pool = protocol == "pool" and dialog.source != "chat"  # a chat has no caption to hide
    return CorefInput(
        words=list(lower(dialog.words[offset:])),
        sentence_of=numbers,
        speaker_of=[speakers.index(dialog.speakers[number]) for number in numbers],
        offset=offset,
        pool=_pool(dialog, negatives, random.Random(seed)) if has_pool else [],
        objects=[tuple(CLASS_NAMES[found].split()) for found in sorted(set(dialog.objects or []))],
        picture_vector=dialog.picture_vector,
    )


def _pool(dialog: CorefDialog, negatives: Sequence[str], rng: random.Random) -> list[PoolPhrase]:
    if dialog.caption_phrases is None:
        raise InputError(
            f"dialog {dialog.key} has no correct_caption_NPs, from which the pool is made; "
            "add them, or use the caption protocol"
        )
    pool = [
        PoolPhrase(lower(dialog.words[first : last + 1]), (first, last))
        for first, last in dialog.caption_phrases
    ]
    pool += islice(_negatives(dialog, negatives, rng), max(POOL_SIZE - len(pool), 0))
    if len(pool) < POOL_SIZE:
        raise InputError(
            f"the training captions have too few phrases to fill a pool of {POOL_SIZE} for {dialog.key}; "
            "train on more dialogs, or use only the caption protocol"
        )
    rng.shuffle(pool)
    return pool


def _negatives(dialog: CorefDialog, phrases: Sequence[str], rng: random.Random) -> Iterator[PoolPhrase]:
    """Yield distinct phrases from other captions that don't occur in this dialog.

    They are drawn as often as captions use them, so that being common doesn't give the true phrase away.
    """
    text, taken, remaining = f" {' '.join(lower(dialog.words))} ", set(), list(phrases)
    while remaining:
        index = rng.randrange(len(remaining))
        remaining[index], remaining[-1] = remaining[-1], remaining[index]
        phrase = remaining.pop()
        if phrase not in taken and f" {phrase} " not in text:
            taken.add(phrase)
            yield PoolPhrase(tuple(phrase.split()), None)
