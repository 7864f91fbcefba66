"""The count by which dialogs are selected for labelling (Yu et al. 2019, section 2.1)."""

from viscoref._formats.records import Dialog
from viscoref._text.pronouns import find_pronouns


def pronouns_of(dialog: Dialog) -> list[str]:
    """In lower case, from the questions and answers; the caption is no part of the dialog."""
    return [turn[start:end].lower() for turn in dialog.turns for start, end in find_pronouns(turn)]


def pronoun_count(dialog: Dialog) -> int:
    return len(pronouns_of(dialog))
