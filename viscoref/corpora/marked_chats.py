"""The chats that come with viscoref. viscoref/chats/README.md describes their markup."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from viscoref.corpora.labelled_texts import Label, LabelledText, Place
from viscoref.corpora.records import PronounType
from viscoref.dialogs.turns import Role, Turn
from viscoref.english.other_pronouns import READ_AS
from viscoref.english.pronouns import PRONOUNS

_BRACKET = re.compile(r"[\[{}]|\|(\d+|e|p)(\*?)\]")
_WITHOUT_CHAIN = {"0": PronounType.NON_REFERENTIAL, "e": PronounType.UNLISTED, "p": PronounType.UNLISTED}
_PICKS_ONE = re.compile(r"(?:the|this|that) (?:\w+ )?(?:one|latter|former)s?", re.IGNORECASE)
_ROLES: dict[str, Role] = {"Caption": "caption", "Assistant": "answer", "Agent": "answer"}


def read_marked_chats(path: Path) -> Iterator[LabelledText]:
    for number, chat in enumerate(path.read_text(encoding="utf-8").strip().split("\n\n"), 1):
        yield marked_chat(f"{path.stem}:{number}", chat)


def marked_chat(key: str, chat: str) -> LabelledText:
    turns: list[Turn] = []
    chains: dict[str, list[Place]] = defaultdict(list)
    starred, spare = set[Place](), list[Place]()
    for line in re.split(r"\n(?! )", chat.strip()):
        speaker, _, marked = line.replace("\n  ", "\n").partition(": ")
        text, opened, position = "", list[int](), 0
        for bracket in _BRACKET.finditer(marked):
            text, position = text + marked[position : bracket.start()], bracket.end()
            if bracket[0] in "[{":
                opened.append(len(text))
            elif bracket[0] == "}":
                spare.append(Place(len(turns), opened.pop(), len(text)))
            else:
                chains[bracket[1]].append(place := Place(len(turns), opened.pop(), len(text)))
                starred.update([place] if bracket[2] else [])
        turns.append(Turn(_ROLES.get(speaker, "question"), text + marked[position:], speaker))
    labels = [
        replace(label, spare=[one for one in spare if any(place.holds(one) for place in label.names)])
        for name, chain in chains.items()
        for label in _labels(name, chain, starred, turns)
    ]
    return LabelledText(key, turns, labels)


def _labels(name: str, chain: list[Place], starred: set[Place], turns: list[Turn]) -> Iterator[Label]:
    text_at = {place: place.text_in(turns).lower() for place in sorted(chain)}
    pronouns = [place for place, text in text_at.items() if text in PRONOUNS or text in READ_AS]
    phrases = [one for one in text_at if one not in pronouns and not _PICKS_ONE.fullmatch(text_at[one])]
    for pronoun in pronouns:
        earlier = [one for one in phrases if one.precedes(pronoun) and name not in _WITHOUT_CHAIN]
        if earlier:
            # A speaker goes on with the words that they have just used.
            usable = [one for one in earlier if one.turn == pronoun.turn] or earlier
            best = text_at[next((one for one in usable if one in starred), usable[0])]
            names = [one for one in earlier if text_at[one] == best]
            yield Label(pronoun, PronounType.LISTED, earlier, names)
        else:
            yield Label(pronoun, _WITHOUT_CHAIN.get(name, PronounType.UNLISTED))
