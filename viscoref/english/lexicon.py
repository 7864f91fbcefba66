"""Tags from TextBlob's word list, corrected by context, and noun phrases from a chunk grammar."""

import functools
import importlib.metadata
import re
from collections.abc import Sequence
from pathlib import Path

from viscoref.english.analysis import Analysis, Span
from viscoref.english.pronouns import PRONOUNS
from viscoref.english.tokens import plain_apostrophes, tokenise

# The list comes from newspapers and tweets; these words mean something else in talk about pictures.
_DIALOG_WORDS = {
    "NN": "daytime nighttime bear sink stove skateboard surfboard snowboard frisbee remote signal sail plant "
    "dress swing ski mouse wave bat tie light building clothing ceiling painting lighting railing frosting "
    "icing evening morning top background vegetable batter pitcher catcher skier closeup teen",
    "NNS": "bears sinks leaves skis waves signs lights plants pajamas",
    "JJ": "gray grey tan blonde blond beige brown silver gold pink purple teal maroon overcast indoor "
    "outdoor caucasian",
    "RB": "outdoors indoors not",
    "UH": "yes yeah yep yup nope ok okay lol hi hello sorry thanks",
    "VBZ": "looks appears seems",
    "VBP": "'re 'm 've",
    "MD": "ca wo 'd 'll cant wont",
    "PRP": "i hers theirs",
}
_SUFFIXES = (("ing", "VBG"), ("ed", "VBN"), ("ly", "RB"), ("ish", "JJ"), ("ss", "NN"), ("s", "NNS"))
_NOMINAL = {"NN", "NNS", "NNP", "NNPS", "JJ", "JJR", "JJS", "CD"}
_NEVER_OWNERS = {"PRP", "DT", "EX", "IN", "RB", "WDT", "WP", "WRB"}
_ARTICLES = {"a", "an", "the"}

# The grammar is a regular expression over one letter a token.
_TAG_LETTERS = {
    **dict.fromkeys(["NN", "NNP"], "N"),
    **dict.fromkeys(["NNS", "NNPS"], "S"),
    **dict.fromkeys(["JJ", "JJR", "JJS"], "J"),
    **dict.fromkeys(["VBG", "VBN"], "V"),
    "DT": "D",
    "PDT": "A",
    "PRP$": "P",
    "CD": "C",
    "CC": "&",
    "POS": "'",
    "RB": "R",
    "EX": "X",
}
_WORD_LETTERS = {
    **dict.fromkeys(_ARTICLES, "T"),
    **dict.fromkeys(["what", "which", "whose"], "W"),
    "how": "H",
    "of": "O",
}
# Letter M. VisPro's candidates mostly keep "a group of boys" whole, and it is what "they" stands for.
_AMOUNTS = {
    *("group", "couple", "lot", "bunch", "pair", "herd", "flock", "number", "piece", "body"),
    *("plate", "bowl", "slice", "variety", "selection", "crowd"),
}
_NOUNS = "(?:[NM]{0,8}[NMS])"
_PHRASE = re.compile(
    f"""
    (?P<question> W J? {_NOUNS} | H J{{1,3}} {_NOUNS} )  # "what color", "how many people": no phrases
    | (?: A? [DPT] J? M O )?                             # "a group of"
      (?: A? [DPT] (?: R? [JCV] &? ){{0,6}} | (?: [JC] &? ){{0,6}} ) {_NOUNS} '?
    | [DPT] J{{1,3}} C? | [DT] C | D | C | X             # "the other one", "this", "2", "there"
    """,
    re.VERBOSE,
)


class LexiconAnalyser:
    def __init__(self) -> None:
        self._lexicon = read_lexicon()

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
        # An empty word at the end also serves as index -1, before the first.
        padded = [*words, ""]
        tags = [*(self._lexicon.get(word) or _guess(word) for word in words), ""]
        for index in range(len(words)):
            tags[index] = _in_context(padded, tags, index)
        return tags[:-1]


def _textblobs_entries(file: str) -> list[list[str]]:
    # Read as a file, because importing textblob imports all of NLTK.
    path = Path(str(importlib.metadata.distribution("textblob").locate_file(f"textblob/en/{file}")))
    entries = map(str.split, path.read_text(encoding="utf-8").splitlines())
    return [entry for entry in entries if len(entry) == 2 and entry[0] != ";;;"]


def words_by_frequency() -> list[str]:
    return [word for word, _ in sorted(_textblobs_entries("en-spelling.txt"), key=lambda one: -int(one[1]))]


@functools.cache
def read_lexicon() -> dict[str, str]:
    entries = _textblobs_entries("en-lexicon.txt")
    # Digits are left to `_guess`: the list has "2" for "to" and "4" for "for".
    listed = {entry[0]: entry[1].partition("|")[0] for entry in entries if not entry[0][0].isdigit()}
    any_case = {word.lower(): tag for word, tag in listed.items()}
    dialog = {word: tag for tag, words in _DIALOG_WORDS.items() for word in words.split()}
    return any_case | listed | dialog


def _spellings(words: Sequence[str]) -> list[str]:
    """Lower-case the words, so that they get the same phrases however they were typed."""
    return [plain_apostrophes(word).lower() for word in words]


def _guess(word: str) -> str:
    if not any(character.isalnum() for character in word):
        return "." if word.startswith(("?", "!", ".")) else "SYM"
    if word[0].isdigit():
        return "CD"
    if "-" in word:
        return "JJ"
    return next((tag for suffix, tag in _SUFFIXES if word.endswith(suffix)), "NN")


def _in_context(words: list[str], tags: list[str], index: int) -> str:
    word, tag = words[index], tags[index]
    previous_tag, next_tag = tags[index - 1], tags[index + 1]
    before_object = words[index + 1] in _ARTICLES or next_tag == "PRP$"
    if word == "her":
        return "PRP$" if next_tag in _NOMINAL else "PRP"
    if word == "'s":
        return "VBZ" if previous_tag in _NEVER_OWNERS or before_object else "POS"
    if word == "no":
        return "DT" if next_tag in _NOMINAL else "UH"
    if word in ("all", "both", "half") and (before_object or next_tag == "DT"):
        return "PDT"
    if word == "all" and words[index - 1] == "at":
        return "RB"
    if tag == "VBG" and words[index - 1] in ("any", "some") and next_tag not in _NOMINAL:
        return "NN"
    if word == "that" and next_tag == "NN":
        return "DT"
    if words[index - 1] in _ARTICLES or previous_tag == "PRP$":
        if tag in ("VB", "VBP", "VBZ", "MD"):
            return "NNS" if tag == "VBZ" else "NN"
        if tag == "VBD":
            return "VBN"
        if tag in ("VBG", "RB") and next_tag not in _NOMINAL and next_tag not in ("VBG", "VBN"):
            return "NN"  # "the writing", "in the back"
    if tag == "NN" and (words[index - 1] in ("i", "you", "we") or previous_tag == "MD"):
        return "VB"
    if tag == "NNS" and previous_tag == "NN" and before_object:
        return "VBZ"  # "a man rides a horse"
    return tag


def _chunk(words: list[str], tags: list[str]) -> list[Span]:
    letters = "".join(
        "M" if tag == "NN" and word in _AMOUNTS else _WORD_LETTERS.get(word) or _TAG_LETTERS.get(tag, "-")
        for word, tag in zip(words, tags, strict=True)
    )
    spans = [(match.start(), match.end() - 1) for match in _PHRASE.finditer(letters) if not match["question"]]
    return [(first, last) for first, last in spans if first < last or words[first] not in PRONOUNS]
