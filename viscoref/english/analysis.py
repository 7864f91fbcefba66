"""What every text analysis back end gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

Span = tuple[int, int]


@dataclass(frozen=True)
class Analysis:
    """One utterance: tokens as slices of its text, a Penn tag for each, and its lowest noun phrases.

    Phrases are inclusive token offsets, in order, and disjoint. A lone third-person pronoun is no phrase.
    """

    tokens: list[Span]
    tags: list[str]
    phrases: list[Span]


class Analyser(Protocol):
    def analyse(self, texts: Sequence[str]) -> list[Analysis]: ...


@runtime_checkable
class Tagger(Protocol):
    """A back end that saves much time when no phrases are wanted."""

    def tag(self, texts: Sequence[str]) -> list[Analysis]:
        """As `analyse`, but with no phrases."""


def tags_of(texts: Sequence[str], analyser: Analyser) -> list[Analysis]:
    """By the back end's quickest way, so the analyses may lack their phrases."""
    return analyser.tag(texts) if isinstance(analyser, Tagger) else analyser.analyse(texts)
