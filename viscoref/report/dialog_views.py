"""A dialog and its resolution as the data that dialog_card.js draws."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, pairwise
from typing import Any

from viscoref.core.errors import InputError
from viscoref.dialogs.dialog import Dialog, turns_of
from viscoref.dialogs.turns import PictureSource, sent_pictures
from viscoref.report.rendering import embedded

Fields = Mapping[str, Any]  # a result or a part of one, as in the commands' JSON
_Place = tuple[int, int, int]  # a turn, a start and an end
_Mark = tuple[int, int, int | None]  # a start, an end and a chain

PICTURE_SIDE = 640
_SPEAKERS = {"caption": "Caption", "question": "Question", "answer": "Answer"}
# A rewrite adds a few characters besides the name, as in "they're" and "the dogs are".
_SLACK = 12


def dialog_view(dialog: Dialog, resolution: Fields, picture_side: int = PICTURE_SIDE) -> dict[str, Any]:
    turns, pronouns = turns_of(dialog), resolution["pronouns"]
    chains = _chains(pronouns)
    marks: list[list[_Mark]] = [[] for _ in turns]
    own: list[list[Fields]] = [[] for _ in turns]
    for (number, start, end), chain in chains.items():
        marks[number].append((start, end, chain))
    for pronoun in pronouns:
        own[pronoun["turn"]].append({**pronoun, "chain": chains[_place(pronoun)]})
    pictures = sent_pictures(turns)
    in_order = [pronoun for some in own for pronoun in some]
    return {
        "turns": [
            {
                "speaker": turn.speaker or _SPEAKERS[turn.role],
                "sent": list(map(pictures.index, turn.pictures)),
                "written": _marked(turn.text, marks[number]),
                "rewritten": None if text == turn.text else _marked(text, list(_names_in(text, own[number]))),
                "pronouns": list(map(_note, own[number])),
            }
            for number, (turn, text) in enumerate(zip(turns, resolution["rewritten"], strict=True))
        ],
        "pictures": [
            _picture(source, number, in_order, picture_side) for number, source in enumerate(pictures)
        ],
        "warnings": resolution["picture_errors"],
    }


def _place(mention: Fields) -> _Place:
    return mention["turn"], mention["start"], mention["end"]


def _chains(pronouns: Sequence[Fields]) -> dict[_Place, int | None]:
    """Pronouns that share an antecedent, or have none and share their boxes, are one chain."""
    chains: dict[_Place, int | None] = {}
    known: dict[_Place | str, int] = {}
    unused = count()
    for pronoun in pronouns:
        phrases = list(map(_place, pronoun["antecedents"]))
        boxes = [(one["picture"], one["box"]) for one in pronoun["objects"]]
        things: Sequence[_Place | str] = phrases or [str(boxes)] * bool(boxes)
        if things:
            # "They" may share a phrase with "he", and is still another thing.
            is_known = things[0] in known and len({known[one] for one in things if one in known}) == 1
            chain = known[things[0]] if is_known else next(unused)
            known |= {one: chain for one in (*things, _place(pronoun)) if one not in known}
        chains |= {one: known.get(one) for one in (*phrases, _place(pronoun))}
    return chains


def _marked(text: str, marks: Sequence[_Mark]) -> dict[str, Any]:
    """The text cut at every mark's edges, and each mark by its first and last piece."""
    cuts = sorted({0, len(text), *(edge for start, end, _ in marks for edge in (start, end))})
    piece_at = {cut: number for number, cut in enumerate(cuts)}
    return {
        "pieces": [text[start:end] for start, end in pairwise(cuts)],
        "marks": [
            (piece_at[start], piece_at[end] - 1, chain)
            for start, end, chain in sorted(marks, key=lambda mark: (mark[0], -mark[1]))
        ],
    }


def _names_in(rewritten: str, pronouns: Sequence[Fields]) -> Iterator[_Mark]:
    """Where the names went. All that lies between them is as it was written."""
    shift = end = 0
    for pronoun in pronouns:
        if pronoun["name"] and not pronoun["unchanged"]:
            name, start = pronoun["name"], pronoun["start"] + shift
            near = rewritten[start : start + len(name) + _SLACK]
            if found := re.search(re.escape(name), near, re.IGNORECASE):  # "he or she" gets only one
                end = start + found.end()
                yield start + found.start(), end, pronoun["chain"]
            shift = end - pronoun["end"]


def _note(pronoun: Fields) -> dict[str, Any]:
    has_reason = pronoun["unchanged"] != "no_antecedent"
    return {
        **{key: pronoun[key] for key in ("text", "chain", "name")},
        "confidence": round(pronoun["confidence"], 3),
        "pictured": pronoun["named_from"] == "picture",
        "kept": pronoun["unchanged"] if has_reason else pronoun["type"],
    }


def _picture(
    source: PictureSource, number: int, pronouns: Sequence[Fields], side: int
) -> dict[str, Any] | None:
    from viscoref.resolving.pictures import open_picture  # it imports torch

    try:
        image = open_picture(source)
    except InputError:
        return None
    boxes: dict[tuple[int, ...], dict[str, Any]] = {}
    for pronoun in pronouns:
        for one in pronoun["objects"]:
            if one["picture"] == number:
                edges = [
                    round(100 * at / size, 1) for at, size in zip(one["box"], image.size * 2, strict=True)
                ]
                box = {"name": pronoun["name"] or one["label"], "edges": edges, "chain": pronoun["chain"]}
                boxes.setdefault(tuple(one["box"]), box)
    return {"address": embedded(image, side), "boxes": list(boxes.values())}
