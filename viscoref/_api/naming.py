"""Turning the phrase that introduced something into one that refers back to it: "A man" to "the man"."""

from functools import lru_cache

from viscoref._core.text.lexicon import LexiconAnalyser, read_lexicon
from viscoref._core.text.pronouns import PRONOUNS
from viscoref._core.text.tokens import plain_apostrophes

_INDEFINITE = {"a", "an", "some", "any", "no", "another", "several", "many", "one", "1", "each", "every"}
_DEFINITE = {"the", "this", "that", "these", "those", "my", "your", "our", "both", "all", *PRONOUNS}
# Tagged as nouns, but they say no more than the pronoun does.
_VAGUE = {f"{some}{one}" for some in ("some", "any", "no", "every") for one in ("one", "body", "thing")}


@lru_cache(maxsize=1024)
def definite(phrase: str, opens_sentence: bool) -> str | None:
    """Return the phrase's definite form, cased for mid-sentence, or None if it names nothing ("this")."""
    [analysis] = LexiconAnalyser().analyse([phrase])
    tokens = [
        (start, end, plain_apostrophes(phrase[start:end]).lower(), tag)
        for (start, end), tag in zip(analysis.tokens, analysis.tags, strict=True)
    ]
    # The model's spans can take in a comma, or the "'s" of "the man's hat".
    while tokens and (tokens[-1][2] == "'s" or not any(map(str.isalnum, tokens[-1][2]))):
        tokens.pop()
    while tokens and not any(map(str.isalnum, tokens[0][2])):
        tokens.pop(0)
    if not any(tag.startswith("NN") and word not in _VAGUE for _, _, word, tag in tokens):
        return None

    start, first_end, first, tag = tokens[0]
    written, rest = phrase[start:first_end], phrase[first_end : tokens[-1][1]]
    if first in _INDEFINITE:
        return f"the{rest}"
    if first in _DEFINITE:
        return f"{first}{rest}"
    is_name = written.istitle() and (tag == "NNP" or first not in read_lexicon() or not opens_sentence)
    # "Rex", "Anna Smith" and "Anna's dog" take no article, but "Christmas tree" does.
    owner = rest.partition("'")[0].partition("\u2019")[0]
    if is_name and (not owner or owner.istitle()):
        return f"{written}{rest}"
    return f"the {first if written.istitle() and not is_name else written}{rest}"
