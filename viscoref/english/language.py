"""Whether a turn is English. "He" is a verb in Spanish, and "her" an adverb in German and Danish.

Libraries for this need more text than a chat's turn has: to them "Got it!" is as foreign as "Ya he comido".
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from viscoref.english.lexicon import read_lexicon
from viscoref.english.other_pronouns import READ_AS

# Frequent in English, and not words of the other languages that share its alphabet.
_ENGLISH = frozenset(
    """the and you your what which who when where why how does did would could should with there they them
    their she his him its have not about from please thanks any much yes can
    """.split()  # noqa: SIM905
).union(READ_AS)
# The reverse, for the languages in which one of our pronouns is a word. The word list has many of them.
_FOREIGN = frozenset(
    """der das ein eine einen ist und nicht ich du wo wie mit von auf zu mal mein meine sie wir es kommt
    er en jeg og ikke det den har hvor hva hvad til på med nu ja jag och inte är
    het een ik niet van je wat de el la los las una que por para con ya lo mi pero gracias está
    le les et est je pas une bir ve bu için ei ole ovat ir""".split()  # noqa: SIM905
)
# Identifiers, paths and addresses say nothing of the language around them.
_PLAIN_WORD = re.compile(r"(?<![\w./`@#'\u2019-])[^\W\d_]{2,}(?![\w/`(-]|\.\w)")


class _Counts(NamedTuple):
    english: int
    foreign: int  # also words in lower case that the word list lacks
    plain: int  # all but names

    @property
    def is_foreign(self) -> bool:
        return self.foreign >= 2 + 4 * self.english and 2 * self.foreign >= self.plain


def english_turns(texts: Sequence[str]) -> list[bool]:
    """A turn with no sign of English goes by the whole dialog, if that is foreign."""
    counts = list(map(_counts, texts))
    whole = _Counts(*map(sum, zip((0, 0, 0), *counts, strict=True)))
    return [not (own.is_foreign or (whole.is_foreign and not own.english)) for own in counts]


def _counts(text: str) -> _Counts:
    written, lexicon = _PLAIN_WORD.findall(text), read_lexicon()
    plain = [
        word.lower()
        for place, word in enumerate(written)
        if word.islower() or (not place and word.lower() in _FOREIGN)
    ]
    foreign = sum(
        word in _FOREIGN
        or (len(word) > 2 and lexicon.get(word, lexicon.get(word.removesuffix("s"), "FW")) == "FW")
        for word in plain
    )
    return _Counts(sum(word.lower() in _ENGLISH for word in written), foreign, len(plain))
