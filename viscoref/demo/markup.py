"""The markup that dialog templates are written in, which makes the labels exact by construction.

(big|small|)      one of these, at random; groups nest
{color}           a slot, which the speaker fills
[a hat]           a noun phrase that nothing refers to
[dog: the puppy]  a noun phrase of the entity `dog`
it/dog            a pronoun of that entity; with no phrase of it before, it means something unlisted
it/-              a pronoun that refers to nothing
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

_CHOICE = re.compile(r"\(([^()]*)\)")
_TOKEN = re.compile(
    r"(?P<open>\[(?:(?P<entity>\w+):)?)|(?P<close>\])|(?P<pronoun>\w+)/(?P<referent>\w+|-)"
    r"|\w+(?=n't)|n't|'\w+|[\w-]+|,|(?P<stray>\S)"
)
_ATTACHED = re.compile(r" (?=n't|'|,)")
_ARTICLE = re.compile(r"\ba(?= (?!uni|use)[aeiou])")


@dataclass(frozen=True)
class Mention:
    """Tokens `first` to `last`, inclusive."""

    first: int
    last: int
    entity: str | None


@dataclass(frozen=True)
class Utterance:
    tokens: tuple[str, ...]
    phrases: tuple[Mention, ...]
    pronouns: tuple[Mention, ...]

    @property
    def text(self) -> str:
        return _ATTACHED.sub("", " ".join(self.tokens))


def lines(block: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in block.strip().splitlines())


def choose(template: str, random: Random) -> str:
    while "(" in template:
        template, groups = _CHOICE.subn(lambda group: random.choice(group[1].split("|")), template)
        if not groups:
            raise ValueError(f"unclosed group in {template!r}")
    return template


def expand(template: str, slots: Mapping[str, str], random: Random) -> str:
    """Make every choice and fill every slot. A slot may hold choices, made anew at each use."""
    text = choose(choose(template, random).format_map(slots), random)
    return _ARTICLE.sub("an", " ".join(text.split()))


def parse(text: str) -> Utterance:
    tokens: list[str] = []
    phrases: list[Mention] = []
    pronouns: list[Mention] = []
    opened: tuple[int, str | None] | None = None
    for match in _TOKEN.finditer(text):
        if match["open"] and not opened:
            opened = (len(tokens), match["entity"])
        elif match["close"] and opened:
            phrases.append(Mention(opened[0], len(tokens) - 1, opened[1]))
            opened = None
        elif match["open"] or match["close"] or match["stray"]:
            raise ValueError(f"misplaced {match[0]!r} in {text!r}")
        elif match["pronoun"]:
            referent = None if match["referent"] == "-" else match["referent"]
            pronouns.append(Mention(len(tokens), len(tokens), referent))
            tokens.append(match["pronoun"])
        else:
            tokens.append(match[0])
    if opened:
        raise ValueError(f"unclosed phrase in {text!r}")
    return Utterance(tuple(tokens), tuple(phrases), tuple(pronouns))
