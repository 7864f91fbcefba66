"""Whether a turn is English. "He" is a verb in Spanish, and "her" an adverb in German and Danish."""

import re
from collections.abc import Sequence

from viscoref.english.lexicon import read_lexicon
from viscoref.english.other_pronouns import READ_AS

# Frequent in English, and not words of the other languages that share its alphabet.
_TELLING = frozenset(
    """the and you your what which who when where why how does did would could should with that this these
    those there they them their she his him its have not about from please thanks any much yes
    """.split()  # noqa: SIM905
)
# Names and identifiers say nothing of the language around them.
_PLAIN_WORD = re.compile(r"(?<![\w./`@#-])[^\W\d_]{3,}(?![\w/`(-]|\.\w)")


def english_turns(texts: Sequence[str]) -> list[bool]:
    """A turn that is too short to tell goes by the whole dialog."""
    evidence = list(map(_evidence, texts))
    whole = _is_foreign(*map(sum, zip((0, 0, 0), *evidence, strict=True)))
    return [not (_is_foreign(*own) or (whole and not own[0])) for own in evidence]


def _evidence(text: str) -> tuple[int, int, int]:
    """The counts of telling words, of words that the word list lacks, and of all that are no names."""
    words = [word.lower() for word in _PLAIN_WORD.findall(text)]
    plain = [word for word in _PLAIN_WORD.findall(text) if not word[0].isupper()]
    lexicon = read_lexicon()
    unknown = [word for word in plain if lexicon.get(word, lexicon.get(word.removesuffix("s"), "FW")) == "FW"]
    return sum(word in _TELLING or word in READ_AS for word in words), len(unknown), len(plain)


def _is_foreign(telling: int, unknown: int, plain: int) -> bool:
    return unknown >= 2 + 4 * telling and 2 * unknown >= plain
