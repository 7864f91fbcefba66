"""Rewrites of a conversation's last turn, judged against a person's. docs/scores.md gives the rule."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, Literal

from viscoref.core.errors import InputError
from viscoref.corpora.rewrites import RewriteCase
from viscoref.english.pronouns import PRONOUNS
from viscoref.scores.coref import check_same_dialogs
from viscoref.scores.resolved import Counts, f1_scores

Verdict = Literal["right", "wrong", "left", "kept", "changed", "unscored"]

VERDICTS_BY_KIND: dict[str, tuple[Verdict, ...]] = {
    "replace": ("right", "wrong", "left"),
    "keep": ("kept", "changed"),
}
COUNTS: dict[Verdict, Counts] = {
    "right": Counts(correct=1, predicted=1, gold=1),
    "wrong": Counts(correct=0, predicted=1, gold=1),
    "left": Counts(correct=0, predicted=0, gold=1),
    "kept": Counts(correct=0, predicted=0, gold=0),
    "changed": Counts(correct=0, predicted=1, gold=0),
    "unscored": Counts(correct=0, predicted=0, gold=0),
}
_FUNCTION_WORDS = {
    *PRONOUNS,
    *("a", "an", "the", "this", "that", "these", "those", "my", "your", "our"),
    *("of", "and", "s", "is", "are", "has", "have"),
}


def kind_of(case: RewriteCase) -> Literal["replace", "keep"] | None:
    """None if the turn has no pronoun, or if the person did more than put earlier words in place of some."""
    turn = case.turns[-1].text
    before, after = _words(turn), _words(case.rewrite)
    if before == after:
        return "keep" if any(word in PRONOUNS for word in before) else None
    for edit, first, end, _, _ in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if edit != "equal" and not (edit == "replace" and end - first == 1 and before[first] in PRONOUNS):
            return None
    # "It" may give way to "the mast of it", and then it wasn't replaced.
    if [word for word in before if word in PRONOUNS] == [word for word in after if word in PRONOUNS]:
        return None
    added, history = _added(turn, case.rewrite), " ".join(one.text for one in case.turns[:-1])
    return "replace" if added and added <= _content_words(history) else None


def judge_rewrite(case: RewriteCase, rewritten: str) -> Verdict:
    kind, turn = case.kind or kind_of(case), case.turns[-1].text
    ours, theirs = _added(turn, rewritten), _added(turn, case.rewrite)
    if kind is None:
        return "unscored"
    if kind == "keep":
        return "changed" if ours else "kept"
    if not ours:
        return "left"
    return "right" if ours <= theirs and len(ours) >= len(theirs) / 2 else "wrong"


def judge_results(cases: Sequence[RewriteCase], results: Sequence[tuple[str | None, str]]) -> list[Verdict]:
    """A result is its id, if it has one, and its last turn. Results without ids go by their order."""
    if len(results) != len(cases):
        raise InputError(
            f"there are {len(results):,} results for {len(cases):,} cases; resolve the gold file"
        )
    keys = [case.key if key is None else key for case, (key, _) in zip(cases, results, strict=True)]
    check_same_dialogs({case.key for case in cases}, set(keys))
    # Cases may share an id, and then keep their order.
    turns = defaultdict(list)
    for key, (_, turn) in zip(keys, results, strict=True):
        turns[key].append(turn)
    if any(len(turns[key]) != count for key, count in Counter(case.key for case in cases).items()):
        raise InputError("an id has another number of results than of cases; resolve the gold file")
    verdicts = [judge_rewrite(case, turns[case.key].pop(0)) for case in cases]
    if set(verdicts) <= {"unscored"}:
        raise InputError("no case replaces a pronoun by earlier words or keeps one; check the rewrites")
    return verdicts


def rewrite_scores(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """Each verdict's count, its percentage of the cases of its kind, and an F1 that sums them up."""
    counts = Counter(verdicts)
    percent = {
        one: 100 * counts[one] / total if (total := sum(counts[other] for other in own)) else None
        for own in VERDICTS_BY_KIND.values()
        for one in own
    }
    return (
        {one: counts[one] for one in COUNTS}
        | {"percent": percent}
        | f1_scores([COUNTS[one] for one in verdicts])
    )


def _added(turn: str, rewrite: str) -> set[str]:
    return _content_words(rewrite) - _content_words(turn)


def _content_words(text: str) -> set[str]:
    """A plural counts as its singular."""
    return {word.removesuffix("s") for word in _words(text) if word not in _FUNCTION_WORDS}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
