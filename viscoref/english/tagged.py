"""A text's words and their tags, as the rules for names, pronouns and rewriting read them."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache

from viscoref.english.analysis import Span
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.english.tokens import plain_apostrophes

AUXILIARIES = frozenset(
    """is are was were do does did has have had can ca could will wo would should ai
    isnt arent dont doesnt""".split()  # noqa: SIM905
)
_BEFORE_QUESTION = {",", "and", "or", "but", "so"}


@dataclass(frozen=True)
class Tagged:
    text: str
    places: list[Span]
    words: list[str]  # in lower case
    tags: list[str]
    phrases: list[Span]  # noun phrases, as inclusive offsets into `words`

    def index_at(self, character: int) -> int:
        """The first word that starts at or after this character."""
        return bisect_left(self.places, (character, 0))

    def word(self, index: int) -> str:
        """An empty string before the first word and after the last."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def tag(self, index: int) -> str:
        return self.tags[index] if 0 <= index < len(self.tags) else ""

    def written(self, index: int) -> str:
        return self.text[slice(*self.places[index])] if 0 <= index < len(self.places) else ""

    def is_word(self, index: int) -> bool:
        return any(map(str.isalnum, self.word(index)))

    def opens_sentence(self, index: int) -> bool:
        if index == 0:
            return True
        gap = self.text[self.places[index - 1][1] : self.places[index][0]]
        return "\n" in gap or self.words[index - 1][-1] in ".?!"

    def opens_question(self, index: int) -> bool:
        """Whether this is the verb that a question begins with, or that follows its "what color" or "so"."""
        opening = self.sentence_start(index)
        return self.words[index] in AUXILIARIES and (
            index == opening or self.tags[opening].startswith("W") or self.word(index - 1) in _BEFORE_QUESTION
        )

    def sentence_start(self, index: int) -> int:
        return self._sentence_starts[bisect_right(self._sentence_starts, index) - 1]

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return list(filter(self.opens_sentence, range(len(self.words))))


@lru_cache(maxsize=256)
def tagged(text: str) -> Tagged:
    [analysis] = LexiconAnalyser().analyse([text])
    words = [plain_apostrophes(text[start:end]).lower() for start, end in analysis.tokens]
    return Tagged(text, analysis.tokens, words, analysis.tags, analysis.phrases)
