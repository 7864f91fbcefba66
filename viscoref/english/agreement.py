"""Whether a pronoun could stand for a phrase, by number and by a short list of nouns for people."""

from collections.abc import Sequence

_MALE = "man boy guy gentleman male father dad son husband brother groom policeman businessman"
_FEMALE = "woman girl lady female mother mom daughter wife sister bride"
_EITHER = (
    "person child kid baby toddler adult teen teenager player skier surfer skateboarder skater snowboarder "
    "rider driver batter catcher pitcher umpire athlete chef cook worker officer student someone"
)
_SINGULAR = {
    "it": "thing",
    "its": "thing",
    "he": "male",
    "him": "male",
    "his": "male",
    "she": "female",
    "her": "female",
}
_KINDS = {
    noun: kinds
    for nouns, kinds in ((_MALE, {"male"}), (_FEMALE, {"female"}), (_EITHER, {"male", "female"}))
    for noun in nouns.split()
}
_PLURALS = {"people", "men", "women", "children", "couple", "group", "family", "crowd", "herd", "cattle"}


def agrees(pronoun: str, phrase: Sequence[str]) -> bool:
    """Whether the pronoun can refer to the phrase. Both are lower case, and the last word is the head."""
    head = phrase[-1]
    if head in _PLURALS or "and" in phrase or (head.endswith("s") and not head.endswith(("ss", "us", "'s"))):
        return pronoun not in _SINGULAR
    return _SINGULAR.get(pronoun) in _KINDS.get(head, {"thing"})
