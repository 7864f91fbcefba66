"""Which dialogs the report shows. No model has a say, so every variant is judged on the same ones."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from viscoref.core.files import seed_from
from viscoref.corpora.records import CorefDialog, Dialog

RESOLVER_DIALOGS = 40
RANKER_DIALOGS = 24
ANALYSED_DIALOGS = 250  # enough for the means of a ranker's attention to settle

SomeDialog = TypeVar("SomeDialog", bound=CorefDialog | Dialog)


def sample(dialogs: Sequence[SomeDialog], count: int, has_picture: Callable[[str], bool]) -> list[SomeDialog]:
    """In a fixed, shuffled order. The first half goes to dialogs with a picture, which may be few."""
    order = sorted(range(len(dialogs)), key=lambda number: seed_from(dialogs[number].picture, number))
    pictured = [number for number in order if has_picture(dialogs[number].picture)][: count // 2]
    return [dialogs[number] for number in list(dict.fromkeys([*pictured, *order]))[:count]]
