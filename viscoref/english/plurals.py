"""The plurals of everyday nouns."""

_IRREGULAR_PLURALS = {
    "person": "people",
    "child": "children",
    "sheep": "sheep",
    "deer": "deer",
    "aircraft": "aircraft",
    "mouse": "mice",
    "tomato": "tomatoes",
}


def plural_of(noun: str) -> str:
    if noun in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[noun]
    for ending, plural in (("man", "men"), ("lf", "lves"), ("rf", "rves"), ("ife", "ives")):
        if noun.endswith(ending):
            return noun.removesuffix(ending) + plural
    if noun.endswith("y") and noun[-2] not in "aeou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
