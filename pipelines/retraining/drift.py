"""How the training dialogs that are new differ from those that the champion had."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from viscoref.core.errors import InputError
from viscoref.core.files import read_json, seed_from, write_json
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.corpora.records import CorefDialog, Dialog
from viscoref.corpora.trained_on import Identified
from viscoref.english.pronouns import PRONOUNS

_FORMAT = 2
_LONGEST_TURN = 20
_DISTRIBUTIONS = ("question_openings", "turn_lengths", "pronouns", "objects")
_OF_WORDS = ("words", "question_openings")


@dataclass
class Profile:
    """Enough of a training set to measure drift from it, after its files have changed."""

    dialogs: set[int] = field(default_factory=set)  # hashes
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    learnt: set[int] = field(default_factory=set)  # hashes of all texts that the model read; not in format 1

    @property
    def has_words(self) -> bool:
        return bool(self.counts["words"])

    def without_words(self) -> Self:
        counts = {name: found for name, found in self.counts.items() if name not in _OF_WORDS}
        return replace(self, counts=defaultdict(Counter, counts))

    def add(self, name: int, turns: list[list[str]], objects: list[int]) -> None:
        self.dialogs.add(name)
        words = [word for turn in turns for word in turn]
        self.counts["words"].update(words)
        self.counts["question_openings"].update(turn[0] for turn in turns[::2] if turn)
        self.counts["turn_lengths"].update(str(min(len(turn), _LONGEST_TURN)) for turn in turns)
        self.counts["pronouns"].update(word for word in words if word in PRONOUNS)
        self.counts["objects"].update(CLASS_NAMES[found] for found in objects if found in CLASS_NAMES)

    def write(self, path: Path) -> None:
        hashes = {"dialogs": sorted(self.dialogs), "learnt": sorted(self.learnt)}
        write_json(path, {"format": _FORMAT, **hashes, "counts": self.counts})

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            values = read_json(path)
            if values["format"] > _FORMAT:
                raise InputError(f"{path} is from a later release; upgrade viscoref")
            counts = {name: Counter(found) for name, found in values["counts"].items()}
            return cls(set(values["dialogs"]), defaultdict(Counter, counts), set(values.get("learnt", ())))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged; remove it") from error


def dialog_name(dialog: Identified) -> int:
    return seed_from(sorted(dialog.identities))


def measure_drift(
    dialogs: Iterable[CorefDialog | Dialog],
    labels_of: Callable[[str], list[int] | None],
    previous: Profile | None,
) -> tuple[Profile, dict[str, Any] | None]:
    """The profile of all the dialogs, and the drift of those that `previous` lacks."""
    whole, new = Profile(), Profile()
    for dialog in dialogs:
        texts = map(" ".join, dialog.sentences[1:]) if isinstance(dialog, CorefDialog) else dialog.turns
        turns = [re.findall(r"\w+", text.lower()) for text in texts]
        objects = (
            (dialog.objects if isinstance(dialog, CorefDialog) else None) or labels_of(dialog.picture) or []
        )
        name = dialog_name(dialog)
        whole.add(name, turns, objects)
        if previous and name not in previous.dialogs:
            new.add(name, turns, objects)
    if previous is None:
        return whole, None
    words = new.counts["words"]
    unseen = sum(count for word, count in words.items() if word not in previous.counts["words"])
    return whole, {
        "new_dialogs": len(new.dialogs),
        "removed_dialogs": len(previous.dialogs - whole.dialogs),
        "unseen_words": 100 * unseen / words.total() if words and previous.has_words else None,
        **{name: _distance(previous.counts[name], new.counts[name]) for name in _DISTRIBUTIONS},
    }


def _distance(one: Mapping[str, int], other: Mapping[str, int]) -> float | None:
    """Total variation: the percentage of one distribution that would have to move to make the other."""
    if not one or not other:
        return None
    one_total, other_total = sum(one.values()), sum(other.values())
    return 50 * sum(
        abs(one.get(key, 0) / one_total - other.get(key, 0) / other_total) for key in sorted({*one, *other})
    )
