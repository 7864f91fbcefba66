"""From several workers' answers about a dialog to its labels (section 2.4, steps one to three)."""

from collections import Counter
from collections.abc import Iterable

from viscoref.corpora.records import PronounType
from viscoref.survey.dialogs import Answer, Answers, completed


def vote(workers: Iterable[Answers]) -> tuple[Answers, list[int]]:
    """The labels, and the pronouns whose label a tie rule chose.

    A dialog may span two surveys, so each pronoun is decided by the workers who answered it.
    """
    clustered = [completed(answers) for answers in workers]
    labels, tied = {}, []
    for word in sorted({word for answers in clustered for word in answers}):
        labels[word], is_tie = _majority([answers[word] for answers in clustered if word in answers])
        if is_tie:
            tied.append(word)
    return completed(labels), tied


def _majority(answers: list[Answer]) -> tuple[Answer, bool]:
    types = Counter(answer.type for answer in answers)
    leaders = sorted(kind for kind in types if types[kind] == max(types.values()))
    if leaders[0] != PronounType.LISTED:
        return Answer(leaders[0]), len(leaders) > 1
    votes = Counter(phrase for answer in answers for phrase in answer.antecedents)
    if agreed := frozenset(phrase for phrase, count in votes.items() if 2 * count > len(answers)):
        return Answer(PronounType.LISTED, agreed), False
    # Keep only the nearest of the most-voted phrases, so that a minority can't merge two clusters.
    return Answer(PronounType.LISTED, frozenset([max(votes, key=lambda one: (votes[one], one))])), True
