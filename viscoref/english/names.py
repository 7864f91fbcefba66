"""Names, which only their capitals give away. A model without a pointer reads lower case."""

import re
from collections.abc import Iterator

from viscoref.english.analysis import Span
from viscoref.english.lexicon import read_lexicon
from viscoref.english.other_pronouns import READ_AS
from viscoref.english.tagged import Tagged, tagged

# At the start of a sentence, a capital doesn't tell these from the nouns that are spelt alike.
NAMES_THAT_ARE_WORDS = frozenset(
    """amber april art august basil bill bob brook buck bud buddy carol charity cherry chip chuck clay cliff
    crystal daisy dale dawn dean drew earl faith frank gene ginger grace grant hank harry hazel heather holly
    hope hunter iris ivy jack jade jay jean jenny jimmy joe john josh joy june ken kit lily marge maria mark
    martin mason matt max may mike miles molly nick olive pat patty pearl penny peter poppy ray reed rich
    rob robin rod rose ruby sally sandy skip sue summer teddy tony victor violet wade warren will
    grandma grandpa granny grandad mom mum mommy mummy dad daddy papa mama auntie santa""".split()  # noqa: SIM905
)

_RELATIVES = {"mom", "mum", "mommy", "dad", "daddy", "grandma", "grandpa", "granny"}
_NEVER_IN_NAME = {"PRP", "PRP$", "DT", "UH", "CC", "IN", "TO", "WP", "WRB", "WDT", "EX"}
_TIME = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|today|tonight|tomorrow|yesterday|[ap]\.?m\.?"
    r"|(?:jan|febr)uary|march|july|(?:septem|octo|novem|decem)ber"
)


def find_names(text: str) -> Iterator[Span]:
    """Yield the slice of each name that is a whole phrase: "Anna Smith", but not "the Christmas tree"."""
    if text.isupper() or (text.istitle() and text.count(" ") > 3) or not _may_have_name(text):
        return
    turn, first = tagged(text), 0
    while first < len(turn.words):
        end = first
        while _is_in_name(turn, end) and (end == first or not turn.opens_sentence(end)):
            end += 1
        if end > first and not _is_in_longer_phrase(turn, first, end):
            yield turn.places[first][0], turn.places[end - 1][1]
        first = max(end, first + 1)


def is_name_by_its_form(word: str) -> bool:
    """For a word that the word list lacks: whether it isn't made from one, as "zebras" and "skater" are."""
    stem = re.sub(r"(?:er|ist)s?$|s$", "", word)
    return stem == word or len(stem) < 4 or read_lexicon().get(stem, "NNP") == "NNP"


def _may_have_name(text: str) -> bool:
    """Most turns have none, and this is far quicker than tagging them."""
    lexicon = read_lexicon()
    opening, *others = re.findall(r"\w+", text) or [""]
    is_common = (
        lexicon.get(opening.lower(), "NNP") not in ("NNP", "FW")
        and opening.lower() not in NAMES_THAT_ARE_WORDS
    )
    return not is_common or any(word in _RELATIVES or (word[0].isupper() and word != "I") for word in others)


def _is_in_name(turn: Tagged, index: int) -> bool:
    word, lexicon = turn.word(index), read_lexicon()
    if not turn.written(index)[:1].isupper() or word in READ_AS or _TIME.fullmatch(word):
        return word in _RELATIVES
    if word not in lexicon:
        return not turn.opens_sentence(index) or is_name_by_its_form(word)
    if not turn.opens_sentence(index):
        return lexicon[word] not in _NEVER_IN_NAME
    # "Mark rides", but "Mark the spot".
    is_verb = turn.tag(index + 1) in ("PRP", "DT", "PRP$")
    return lexicon[word] in ("NNP", "FW") or (word in NAMES_THAT_ARE_WORDS and not is_verb)


def _is_in_longer_phrase(turn: Tagged, first: int, end: int) -> bool:
    before = turn.word(first - 1)
    if before in ("a", "an", "the", "named") or turn.tag(first - 1) in ("PRP$", "POS", "JJ"):
        return True
    if turn.tag(first - 1) == "NN" and (
        turn.tag(first - 2) == "PRP$" or turn.word(first - 2) in ("a", "the")
    ):
        return True  # "my dog Rex"
    if before in ("do", "does", "did", "can", "could", "will", "would", "should"):
        return False  # the word after it is a verb, as in "did Priya land?"
    is_plural_after = turn.tag(end) == "NNS" and not turn.opens_sentence(first)  # "Mark waves" has a verb
    return (
        (turn.tag(end) == "NN" or is_plural_after)
        and turn.written(end).islower()
        and not _TIME.fullmatch(turn.word(end))
    )
