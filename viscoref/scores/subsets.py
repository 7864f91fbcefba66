"""Ranking scores on the dialogs and rounds that have pronouns, as in Li and Moens's Table 2."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from viscoref.corpora.records import Dialog
from viscoref.english.pronouns import find_pronouns
from viscoref.scores.ranking import rank_scores

PRONOUN_COUNTS = (2, 4, 6)


def has_pronoun(dialog: Dialog) -> list[bool]:
    """For each round that has a true answer, whether its question has a pronoun."""
    return [bool(find_pronouns(one.question)) for one in dialog.rounds if one.true_option is not None]


def subset_scores(dialogs: Sequence[Dialog], ranks: Sequence[list[int]]) -> dict[str, dict[str, float]]:
    """`ranks` has each dialog's true answers' ranks. A subset with no round is left out."""
    members = defaultdict(list)
    for dialog, own in zip(dialogs, ranks, strict=True):
        # The paper doesn't count "it", which often refers to nothing.
        count = sum(pronoun != "it" for pronoun in dialog.pronouns)
        if count in PRONOUN_COUNTS:
            members[f"pronouns_{count}"].append(own)
        if count:
            members["pronouns_any"].append(own)
        if asked := [rank for rank, has in zip(own, has_pronoun(dialog), strict=True) if has]:
            members["pronoun_rounds"].append(asked)
    return {
        name: {"dialogs": len(found), **rank_scores(counts)}
        for name, found in sorted(members.items())
        if (counts := Counter(rank for own in found for rank in own))
    }
