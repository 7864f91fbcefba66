"""Keeping the answers of those who passed their checkpoint, and measuring how far they agree."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from viscoref.corpora.records import PronounType
from viscoref.english.analysis import Span
from viscoref.scores.muc import muc
from viscoref.survey.answers import Submissions
from viscoref.survey.dialogs import Answer, Answers, clusters_of
from viscoref.survey.keys import Key


@dataclass
class Worker:
    surveys: int = 0
    incomplete: int = 0  # surveys
    failed: list[str] = field(default_factory=list)  # surveys whose checkpoint is wrong
    unchecked: list[str] = field(default_factory=list)  # or blank
    answered: int = 0  # pronouns, without the checkpoints
    kept: dict[str, Answers] = field(default_factory=dict)  # by dialog


def screen(submissions: Submissions, key: Key) -> dict[str, Worker]:
    workers: dict[str, Worker] = defaultdict(Worker)
    for (name, survey), sheet in sorted(submissions.sheets.items()):
        worker, questions = workers[name], key.surveys[survey]
        checkpoint, expected = next((i, one.expected) for i, one in enumerate(questions) if one.expected)
        real = {questions[index]: answer for index, answer in sheet.items() if index != checkpoint}
        worker.surveys += 1
        worker.incomplete += len(sheet) < len(questions)
        worker.answered += len(real)
        if checkpoint not in sheet:
            worker.unchecked.append(survey)
        elif sheet[checkpoint] != Answer(PronounType.LISTED, frozenset([expected])):
            worker.failed.append(survey)
        else:
            for question, answer in real.items():
                worker.kept.setdefault(question.dialog, {})[question.word] = answer
    return dict(workers)


def agreement(worker: Worker, labels: dict[str, Answers], votes: Counter[tuple[str, int]]) -> float | None:
    """MUC F1 against the labels, on the pronouns that this worker answered. None if neither links any.

    `votes` counts each pronoun's answers. One that nobody else answered is left out: it agrees with itself.
    """
    own = {
        dialog: {word: answer for word, answer in answers.items() if votes[dialog, word] > 1}
        for dialog, answers in worker.kept.items()
        if dialog in labels
    }
    result = {dialog: {word: labels[dialog][word] for word in answers} for dialog, answers in own.items()}
    key, response = _all_clusters(result), _all_clusters(own)
    return muc(key, response).f1 if key or response else None


def _all_clusters(dialogs: dict[str, Answers]) -> list[set[tuple[str, Span]]]:
    return [
        {(dialog, span) for span in cluster}
        for dialog, answers in dialogs.items()
        for cluster in clusters_of(answers)
    ]
