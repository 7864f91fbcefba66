"""How a pronoun is used, which decides whether a name may take its place, and in which form."""

import re
from functools import lru_cache

from viscoref.english.analysis import Span
from viscoref.english.other_pronouns import DEMONSTRATIVES, REFLEXIVES
from viscoref.english.pronouns import Unchanged
from viscoref.english.tagged import AUXILIARIES, Tagged, tagged

_JOINER = r"[-._@#\\\u00ad\u200b-\u200d\u2010\u2011\u2060]"
_JOINED_BEFORE, _JOINED_AFTER = re.compile(rf"\w{_JOINER}\Z|[_@#]\Z"), re.compile(rf"{_JOINER}\w")
_ADDRESS = re.compile(r"(?:://|\bwww\.|\w\.\w{2,6}/|(?<!\S)~?/\w|/\w{1,40}/(?!s?he\b|they\b|it\b))\S*")
_QUOTATION = re.compile(
    r"""```.*?``` | `[^`\n]+`(?!\w) | \u201c[^\u201c\u201d]*\u201d | (?<!\w)"(?=\S)[^"]*"
      | (?<!\w)['\u2018](?=\w) (?:[^'\u2018\u2019\n]|(?<=\w)['\u2019](?=\w)){1,300} ['\u2019](?!\w)""",
    re.VERBOSE | re.DOTALL,
)

_ABOUT_WHAT_WAS_SAID = frozenset(
    """right correct wrong true false ok okay alright fine good bad possible enough clear helpful necessary
    sure normal mean take happen sound help work""".split()  # noqa: SIM905
)

_MAX_OWNED_WORDS = 12
_MODIFIERS = {"JJ", "JJR", "JJS", "CD", "VBG", "VBN", "VBD", "RB", "RBS"}
# Words after "her" that the tagger, which sees little context, would take the wrong way.
_OWNED = {"own", "left", "right", "back", "front", "side", "top", "bottom", "other", "watch", "clothing"}
_AGE = re.compile(r"(?:early|late|mid)\b|\d0 ?'?s\b")
_NOT_OWNED = {"today", "tonight", "yesterday", "something", "anything", "everything", "nothing", "though"}
_TIME = re.compile(
    r"tomorrow\b|please\b|right (?:now|away|back|here|there)\b|\w+ (?:times|\w+ ago)\b"
    r"|(?:last|next) (?:night|week|weekend|month|year|time|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)
_MOVES_SOMEONE = re.compile(
    r"(?:call|text|ring|phon|messag|tak|driv|walk|pay|get|want)\w{0,3}|took|drove|got"
)
_CONTACTS = re.compile(r"(?:call|text|ring|phon|messag|email|pay)\w{0,3}")
_TAKES_A_VERB = {"let", "lets", "letting", "make", "makes", "making", "made", "help", "helps", "helping"}
_TAKES_TWO_OBJECTS = re.compile(
    r"(?:giv|serv)(?:e|es|ed|en|ing)|gave|(?:hand|show|offer|pass|teach)(?:e?s|ed|n|ing)?"
    r"|(?:send|bring|buy|tell|feed|lend)(?:s|ing)?|sent|brought|bought|told|taught|fed|lent"
)
# After "her", each may be a whole answer, as in "is the wall behind her brick?"
_MATERIALS = frozenset(
    "brick wood leather metal plastic glass stone concrete cement tile marble steel grass dirt sand".split()  # noqa: SIM905
)
_WORN_OR_OF_THE_BODY = frozenset(
    "face hand arm leg foot head hair body eye shoes boots gloves shirt suit hat cap gear outfit".split()  # noqa: SIM905
)


def reason_to_keep(turn: Tagged, index: int) -> Unchanged | None:
    """Why no name can replace this word, whatever it refers to."""
    word = turn.words[index]
    if _is_another_word(turn, index):
        return "not_a_pronoun"
    if _is_inside(_quotations(turn.text), turn.places[index]):
        return "quoted"
    if word in REFLEXIVES:
        return "reflexive"
    if word in DEMONSTRATIVES and not _asks_about_a_thing(turn, index):
        return "ambiguous"
    is_subject = turn.word(index - 1) in AUXILIARIES  # as in "is it all black?"
    is_counted = word in ("them", "it") and turn.word(index + 1) in ("all", "both", "each") and not is_subject
    is_own = word in ("his", "her", "its", "their") and turn.word(index + 1) == "own"
    # "the two of them" has no form with a noun, though "two of them" has.
    is_counted |= (turn.word(index - 3), turn.tag(index - 2), turn.word(index - 1)) == ("the", "CD", "of")
    if is_counted or is_own or _is_in_tag_question(turn, index):
        return "set_phrase"
    return None


def is_possessive(turn: Tagged, index: int) -> bool | None:
    """None for a "her" that could be either, as in "he handed her flowers"."""
    if turn.words[index] != "her":
        return turn.words[index] in ("his", "its", "their")
    following, previous = _following(turn, index), turn.word(index - 1)
    if following[:2] in (["or", "his"], ["/", "his"]):
        return True
    # An object can't open a sentence, or follow the "are" that opens a question.
    is_subject = turn.opens_sentence(index) or (previous in AUXILIARIES and turn.opens_sentence(index - 1))
    if is_subject and following and following[0].isalnum() and following[0] not in ("and", "or"):
        return True
    is_called_back = (
        following[:1] == ["back"] and _CONTACTS.fullmatch(previous) and turn.tag(index + 2) != "NN"
    )
    if is_called_back or not _is_owned(following, previous):
        return False
    if _TAKES_TWO_OBJECTS.fullmatch(previous) or (
        following[0] in ("back", "home") and _MOVES_SOMEONE.fullmatch(previous)
    ):
        return None
    return not _ends_question_about_material(turn, index)


def _is_another_word(turn: Tagged, index: int) -> bool:
    """Whether it only looks like a pronoun, as in "He-Man", "IT support", "a she" and "is their a dog"."""
    (start, end), word, written = turn.places[index], turn.words[index], turn.written(index)
    previous, following = turn.word(index - 1), turn.word(index + 1)
    if _JOINED_BEFORE.search(turn.text[max(start - 2, 0) : start]) or _JOINED_AFTER.match(turn.text, end):
        return True
    if _is_inside(_addresses(turn.text), (start, end)):
        return True
    if written == "IT" and not turn.text.isupper():
        return True
    follows_word = turn.is_word(index - 1) and not turn.opens_sentence(index) and turn.tag(index - 1) != "UH"
    if (
        written.istitle()
        and follows_word
        and previous not in ("no", *AUXILIARIES)
        and not turn.text.istitle()
    ):
        return True  # part of a title
    if word == "their":
        return _is_misspelt_their(turn, index)
    is_note = (previous, word) == ("post", "it") and following in ("note", "notes")
    return is_note or (previous in ("a", "an", "the") and not turn.written(index - 1).isupper())


def _asks_about_a_thing(turn: Tagged, index: int) -> bool:
    """As in "is that ripe?". Elsewhere it may mean what was said, or ask what something is."""
    if not index or not turn.opens_question(index - 1) or turn.word(index + 1) in _ABOUT_WHAT_WAS_SAID:
        return False
    opening = turn.sentence_start(index)
    if turn.tag(opening).startswith("W") and index - opening > 2:
        return True  # "what color is that?", "how much do those cost?"
    return turn.tag(index + 1) in ("JJ", "VBN", "VBG", "VBD") and not turn.tag(opening).startswith("W")


def _is_misspelt_their(turn: Tagged, index: int) -> bool:
    """Whether "there" or "they're" is meant, as in "is their a dog" and "their just sitting"."""
    words = _following(turn, index)
    if _is_owned(words, "") or words[:1] == ["$"]:
        return False
    # The tagger takes "their needs" and "their shipping is slow" for verbs.
    is_noun = turn.tag(index + 1) in ("NN", "NNS") and (turn.word(index + 1) not in AUXILIARIES)
    is_gerund = turn.word(index + 1).endswith("ing") and turn.opens_sentence(index)
    return not is_noun or (is_gerund and turn.word(index + 2) not in AUXILIARIES)


def _is_in_tag_question(turn: Tagged, index: int) -> bool:
    """Such as the last word of "he is painting, isn't he?"."""
    is_negative = turn.word(index - 1) == "n't"
    verb = index - 1 - is_negative
    after = index + 1 + (turn.word(index + 1) == "not")
    if turn.word(verb) not in AUXILIARIES or turn.is_word(after) or turn.opens_sentence(verb):
        return False
    # "If so, does she?" asks something new.
    statement = range(turn.sentence_start(verb), verb)
    if not any(turn.tags[earlier].startswith(("VB", "MD")) for earlier in statement) and len(statement) < 4:
        return False
    return turn.word(verb - 1) == "," or (is_negative and not turn.tag(verb - 1).startswith("W"))


def _following(turn: Tagged, index: int) -> list[str]:
    words = turn.words[index + 1 : index + 1 + _MAX_OWNED_WORDS]
    start = turn.places[index][1]
    opens_quotation = turn.text[start : start + 2] in (' "', " \u201c", " '", " \u2018")
    return [word for word in words if word not in "\"\u201c\u201d'"] if opens_quotation else words


def _is_owned(words: list[str], before_owner: str) -> bool:
    """Whether these words, after "her" or "their", start with something that can be owned."""
    if not words or words[0] in _NOT_OWNED or _TIME.match(" ".join(words)):
        return False
    if words[0] in _OWNED or _AGE.match(" ".join(words)):
        return True
    # Tagged without the pronoun, so that the tagger's own guess about it doesn't affect their tags.
    rest = tagged(" ".join(words))
    tags = rest.tags
    if tags[0] in ("VB", "VBP", "VBZ"):
        # "her look", "her shoes", but "let her go" and "the man behind her looks old".
        is_verb = words[0] in (*AUXILIARIES, "be", "'s", "looks", "look")
        return not is_verb and tags[0] != "VBZ" and before_owner not in _TAKES_A_VERB
    for position, tag in enumerate(tags):
        if tag.startswith("NN") or (tag == "VB" and tags[position - 1] == "VBG"):
            # "her smiling face" and "and her running mate", but "see her playing tennis".
            may_be_object = before_owner not in ("", "and", "but", ",")
            return not (tags[0] == "VBG" and may_be_object) or rest.words[position] in _WORN_OR_OF_THE_BODY
        if tag not in _MODIFIERS and not (position and tag in ("CC", "SYM")):
            break
    return False


def _ends_question_about_material(turn: Tagged, index: int) -> bool:
    opening = turn.sentence_start(index)
    return (
        turn.word(index + 1) in _MATERIALS
        and not turn.is_word(index + 2)
        and turn.words[opening] in ("is", "are", "was", "were")
        and turn.word(opening + 1) == "the"
        and turn.word(index - 1)
        in ("behind", "beside", "near", "under", "below", "above", "around", "to", "of")
    )


def _is_inside(stretches: list[Span], place: Span) -> bool:
    return any(start <= place[0] and place[1] <= end for start, end in stretches)


@lru_cache(maxsize=1)
def _quotations(text: str) -> list[Span]:
    return [found.span() for found in _QUOTATION.finditer(text)]


@lru_cache(maxsize=1)
def _addresses(text: str) -> list[Span]:
    return [found.span() for found in _ADDRESS.finditer(text)]
