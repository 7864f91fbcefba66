"""Tags from the word list that TextBlob ships, mended by context, and noun phrases from a chunk grammar."""

import functools
import importlib.metadata
import re
from collections.abc import Sequence

from viscoref._text.analysis import Analysis, Span
from viscoref._text.pronouns import PRONOUNS
from viscoref._text.tokens import plain_apostrophes, tokenise

# The list comes from newspapers; these words mean something else in talk about pictures.
_DIALOG_WORDS = {
    "NN": "daytime nighttime bear sink stove skateboard surfboard snowboard frisbee remote signal sail "
    "plant dress swing ski mouse wave bat tie light building clothing ceiling painting writing lighting "
    "railing frosting icing evening morning",
    "NNS": "bears sinks leaves skis waves signs lights plants",
    "JJ": "gray grey tan blonde blond beige brown silver gold pink purple teal maroon overcast indoor "
    "outdoor",
    "RB": "outdoors indoors not",
    "UH": "yes yeah yep yup nope ok okay lol hi hello sorry thanks",
    "VBZ": "looks appears seems",
    "VBP": "'re 'm 've",
    "MD": "ca wo 'd 'll cant wont",
    "PRP": "i hers theirs",
}
_SUFFIXES = (("ing", "VBG"), ("ed", "VBN"), ("ly", "RB"), ("ish", "JJ"), ("ss", "NN"), ("s", "NNS"))
_BEFORE_IS = frozenset(
    [
        "it",
        "he",
        "she",
        "that",
        "there",
        "here",
        "what",
        "who",
        "where",
        "how",
        "this",
        "everything",
        "everyone",
    ]
)
_SUBJECTS = frozenset(["i", "you", "we", "they", "he", "she"])
_NOMINAL = frozenset(["NN", "NNS", "NNP", "NNPS", "JJ", "JJR", "JJS", "CD"])

# The grammar is a regular expression over one letter a token.
_LETTERS = {
    **dict.fromkeys(["NN", "NNP"], "N"),
    **dict.fromkeys(["NNS", "NNPS"], "S"),
    **dict.fromkeys(["JJ", "JJR", "JJS"], "J"),
    **dict.fromkeys(["VBG", "VBN"], "V"),
    "DT": "D",
    "PDT": "D",
    "PRP$": "P",
    "CD": "C",
    "CC": "&",
    "POS": "'",
    "RB": "R",
    "EX": "X",
}
_PHRASE = re.compile(r"(?:D?[DP](?:R?[JCV]&?)*|(?:[JC]&?)*)[NS]+|[DP]J*C?|C|X")


class LexiconAnalyser:
    def __init__(self) -> None:
        self._lexicon = _read_lexicon()

    def analyse(self, texts: Sequence[str]) -> list[Analysis]:
        analyses = []
        for text in texts:
            tokens = tokenise(text)
            words = _spellings([text[start:end] for start, end in tokens])
            tags = self._tag(words)
            analyses.append(Analysis(tokens, tags, _chunk(words, tags)))
        return analyses

    def phrases_of(self, words: Sequence[str]) -> list[Span]:
        """The noun phrases of one utterance that is already tokenised, as inclusive offsets."""
        spellings = _spellings(words)
        return _chunk(spellings, self._tag(spellings))

    def _tag(self, words: list[str]) -> list[str]:
        tags = [self._lexicon.get(word) or _guess(word) for word in words]
        for index, word in enumerate(words):
            before = (words[index - 1], tags[index - 1]) if index else ("", "")
            tags[index] = _in_context(word, tags[index], *before, "".join(tags[index + 1 : index + 2]))
        return tags


@functools.cache
def _read_lexicon() -> dict[str, str]:
    # Read as a file, because importing textblob imports all of NLTK.
    path = importlib.metadata.distribution("textblob").locate_file("textblob/en/en-lexicon.txt")
    entries = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    listed = {entry[0]: entry[1].partition("|")[0] for entry in entries if len(entry) == 2}
    capitalised = {word.lower(): tag for word, tag in listed.items()}
    dialog = {word: tag for tag, words in _DIALOG_WORDS.items() for word in words.split()}
    return capitalised | listed | dialog


def _spellings(words: Sequence[str]) -> list[str]:
    """Case is dropped: VisDial has none, and the same words should get the same phrases however typed."""
    return [plain_apostrophes(word).lower() for word in words]


def _guess(word: str) -> str:
    if not any(character.isalnum() for character in word):
        return "." if word[:1] in "?!" else "SYM"
    if word[0].isdigit():
        return "CD"
    if "-" in word:
        return "JJ"
    return next((tag for suffix, tag in _SUFFIXES if word.endswith(suffix)), "NN")


def _in_context(word: str, tag: str, previous_word: str, previous_tag: str, next_tag: str) -> str:
    if word == "her":
        return "PRP$" if next_tag in _NOMINAL else "PRP"
    if word == "'s":
        return "VBZ" if previous_word in _BEFORE_IS else "POS"
    if word == "no":
        return "DT" if next_tag in _NOMINAL else "UH"
    if tag in ("VB", "VBP", "VBZ") and (previous_word in ("a", "an", "the") or previous_tag == "PRP$"):
        return "NNS" if tag == "VBZ" else "NN"
    return tag


def _chunk(words: list[str], tags: list[str]) -> list[Span]:
    letters = "".join(_LETTERS.get(tag, "-") for tag in tags)
    spans = [(match.start(), match.end() - 1) for match in _PHRASE.finditer(letters)]
    return [(first, last) for first, last in spans if first < last or words[first] not in PRONOUNS]
