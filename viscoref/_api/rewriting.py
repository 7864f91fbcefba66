"""A dialog with its pronouns replaced by what they refer to. All else stays as it was written."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from viscoref._api.naming import definite
from viscoref._api.results import Mention
from viscoref._core.text.analysis import Analysis
from viscoref._core.text.lexicon import LexiconAnalyser
from viscoref._core.text.tokens import plain_apostrophes

_POSSESSIVES = {"his", "its", "their"}
# "the dog's barking" is English, and "the dogs're barking" is not.
_SPELT_OUT = {"'re": "are", "'ve": "have", "'ll": "will", "'d": "would"}
_ALTERNATIVE = re.compile(r"\s*/\s*|\s+or\s+", re.IGNORECASE)
# A name made from a name made from a name ("his hat", "its brim", ...) would grow without end.
_MAX_NAME_CHARACTERS = 200
_MAX_OWNED_WORDS = 12

_MODIFIERS = {"JJ", "JJR", "JJS", "CD", "VBG", "VBN", "VBD", "RB", "RBS"}
# Words after "her" that the tagger, which sees little context, would take the wrong way.
_OWNED = {"own", "left", "right", "back", "front", "side", "top", "bottom", "other", "watch", "clothing"}
_AGE = re.compile(r"(?:early|late|mid)\b|\d0 ?'?s\b")
_NOT_OWNED = {"today", "tonight", "yesterday", "something", "anything", "everything", "nothing", "though"}
_TAKES_A_VERB = {"let", "lets", "letting", "make", "makes", "making", "made", "help", "helps", "helping"}


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def rewrite(texts: Sequence[str], antecedents: Mapping[Mention, Sequence[Mention]]) -> list[str]:
    """Replace each pronoun by the first of its antecedents that names something. If none does, it stays."""
    edits: defaultdict[int, list[_Edit]] = defaultdict(list)
    for pronoun in sorted(antecedents, key=lambda pronoun: (pronoun.turn, pronoun.start)):
        names = (_name(texts[found.turn], found, edits[found.turn]) for found in antecedents[pronoun])
        name = next(filter(None, names), None)
        if name is None:
            continue
        text, turn_edits = texts[pronoun.turn], edits[pronoun.turn]
        edit = _replacement(text, pronoun, name)
        # "he/she" and "his or her" are one mention.
        alternative = turn_edits and _ALTERNATIVE.fullmatch(text, turn_edits[-1].end, edit.start)
        if alternative and turn_edits[-1].text.lower().startswith(name.lower()):
            first = turn_edits.pop()
            edit = _Edit(first.start, edit.end, first.text[: len(name)] + edit.text[len(name) :])
        turn_edits.append(edit)
    return [_edited(text, edits[turn], 0, len(text)) for turn, text in enumerate(texts)]


def _name(text: str, antecedent: Mention, edits: list[_Edit]) -> str | None:
    """The words to put for a pronoun, with `edits` applied, so that "his hat" gives "the man's hat"."""
    phrase = _edited(text, edits, antecedent.start, antecedent.end)
    if len(phrase) > _MAX_NAME_CHARACTERS:
        return None
    before = text[: antecedent.start].rstrip(" \t\"'\u201c\u2018(")
    shouted = text.isupper() and " " in text
    return definite(phrase.lower() if shouted else phrase, not before or before[-1] in ".?!:")


@lru_cache(maxsize=1)
def _analysed(text: str) -> tuple[Analysis, list[str]]:
    """A turn's pronouns are replaced one after another, and all need this."""
    [analysis] = LexiconAnalyser().analyse([text])
    return analysis, [plain_apostrophes(text[start:end]).lower() for start, end in analysis.tokens]


def _replacement(text: str, pronoun: Mention, name: str) -> _Edit:
    analysis, words = _analysed(text)
    index = analysis.tokens.index((pronoun.start, pronoun.end))
    word, end = words[index], pronoun.end
    attached = index + 1 < len(words) and analysis.tokens[index + 1][0] == end
    if attached and words[index + 1] in _SPELT_OUT:
        had = words[index + 1] == "'d" and analysis.tags[index + 2 : index + 3] in (["VBN"], ["VBD"])
        name += f" {'had' if had else _SPELT_OUT[words[index + 1]]}"
        end = analysis.tokens[index + 1][1]
    elif word in _POSSESSIVES or (word == "her" and _her_is_possessive(words, index)):
        apostrophe = "\u2019" if "\u2019" in text else "'"
        name += apostrophe if word == "their" and name.lower().endswith("s") else f"{apostrophe}s"
    if pronoun.text.isupper():
        name = name.upper()
    elif pronoun.text[0].isupper():
        name = name[0].upper() + name[1:]
    return _Edit(pronoun.start, end, name)


def _her_is_possessive(words: list[str], index: int) -> bool:
    """Whether it is the "her" of "her hat", and not that of "behind her" or "give her a hat"."""
    following = words[index + 1 : index + 1 + _MAX_OWNED_WORDS]
    if following[:2] in (["or", "his"], ["/", "his"]):
        return True
    if not following or following[0] in _NOT_OWNED:
        return False
    if following[0] in _OWNED or _AGE.match(" ".join(following)):
        return True
    # Tagged without "her", so that the tagger's own guess about it doesn't affect their tags.
    [analysis] = LexiconAnalyser().analyse([" ".join(following)])
    tags = analysis.tags
    if tags[0] in ("VB", "VBP", "VBZ"):
        # "her look", "her shoes", but "let her go" and "the man behind her looks old".
        is_verb = following[0] in ("is", "are", "has", "have", "does", "do", "be", "'s", "looks", "look")
        return not is_verb and tags[0] != "VBZ" and not _TAKES_A_VERB.intersection(words[index - 1 : index])
    for position, tag in enumerate(tags):
        if tag.startswith("NN"):
            # "her smiling face", but "see her holding flowers".
            return not (tags[0] == "VBG" and tag == "NNS")
        if tag not in _MODIFIERS and not (position and tag in ("CC", "SYM")):
            break
    return False


def _edited(text: str, edits: list[_Edit], start: int, end: int) -> str:
    parts, position = [], start
    for edit in edits:
        if start <= edit.start and edit.end <= end:
            parts += [text[position : edit.start], edit.text]
            position = edit.end
    return "".join([*parts, text[position:end]])
