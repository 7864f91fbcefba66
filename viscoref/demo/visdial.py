"""Scene dialogs in VisDial v1.0's format, with options and graded relevance."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from viscoref.demo.conversation import ROUNDS
from viscoref.demo.scene_dialogs import Round, SceneDialog

OPTIONS = 100
_PLAUSIBLE, _POPULAR = 40, 30
_PARAPHRASE_RELEVANCE = 0.8


class AnswerPool:
    """Options by VisDial's recipe: the truth, answers to like questions, popular ones, then random ones."""

    def __init__(self, dialogs: Iterable[SceneDialog]) -> None:
        self._by_topic: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for dialog in dialogs:
            for _, answer, round_ in _rounds(dialog):
                self._by_topic[round_.topic][answer] += 1
        counts = sum(self._by_topic.values(), Counter[str]())
        self._by_frequency = [answer for answer, _ in counts.most_common()]

    def options(self, answer: str, round_: Round, random: Random) -> list[str]:
        alike = list(self._by_topic[round_.topic])
        ordered = [
            answer,
            *round_.paraphrases,
            *random.sample(alike, min(len(alike), _PLAUSIBLE)),
            *self._by_frequency[:_POPULAR],
            *random.sample(self._by_frequency, OPTIONS),
        ]
        return random.sample(list(dict.fromkeys(ordered))[:OPTIONS], OPTIONS)


class _File:
    def __init__(self, split: str) -> None:
        self._split = split
        self._questions: dict[str, int] = {}
        self._answers: dict[str, int] = {}
        self._dialogs: list[dict[str, Any]] = []

    def round(self, question: str, answer: str | None, options: list[str] | None = None) -> dict[str, Any]:
        record: dict[str, Any] = {"question": self._questions.setdefault(question, len(self._questions))}
        if options:
            record["answer_options"] = [self._answer_index(option) for option in options]
        if answer:
            record["answer"] = self._answer_index(answer)
        if answer and options:
            record["gt_index"] = options.index(answer)
        return record

    def add(self, dialog: SceneDialog, rounds: list[dict[str, Any]]) -> None:
        caption = dialog.utterances[0].text
        self._dialogs.append({"image_id": dialog.scene.image_id, "caption": caption, "dialog": rounds})

    def content(self) -> dict[str, Any]:
        data = {"questions": list(self._questions), "answers": list(self._answers), "dialogs": self._dialogs}
        return {"version": "1.0", "split": self._split, "data": data}

    def _answer_index(self, answer: str) -> int:
        return self._answers.setdefault(answer, len(self._answers))


def train_file(dialogs: list[SceneDialog]) -> dict[str, Any]:
    file = _File("train")
    for dialog in dialogs:
        file.add(dialog, [file.round(question, answer) for question, answer, _ in _rounds(dialog)])
    return file.content()


def val_files(
    dialogs: list[SceneDialog], pool: AnswerPool, random: Random
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The dialogs, and their dense annotations."""
    file = _File("val2018")
    dense = []
    for dialog in dialogs:
        graded = random.randint(1, ROUNDS)
        rounds = []
        for round_id, (question, answer, round_) in enumerate(_rounds(dialog), start=1):
            options = pool.options(answer, round_, random)
            rounds.append(file.round(question, answer, options))
            if round_id == graded:
                grades = dict.fromkeys(round_.paraphrases, _PARAPHRASE_RELEVANCE) | {answer: 1.0}
                relevance = [grades.get(option, 0.0) for option in options]
                dense.append(
                    {"image_id": dialog.scene.image_id, "round_id": graded, "gt_relevance": relevance}
                )
        file.add(dialog, rounds)
    return file.content(), dense


def unanswered_file(dialogs: list[SceneDialog], pool: AnswerPool, random: Random) -> dict[str, Any]:
    """The test split: each dialog stops at a question, which has options."""
    file = _File("test2018")
    for dialog in dialogs:
        *history, (question, answer, round_) = list(_rounds(dialog))[: random.randint(1, ROUNDS)]
        rounds = [file.round(asked, answered) for asked, answered, _ in history]
        file.add(dialog, [*rounds, file.round(question, None, pool.options(answer, round_, random))])
    return file.content()


def _rounds(dialog: SceneDialog) -> Iterator[tuple[str, str, Round]]:
    texts = [utterance.text for utterance in dialog.utterances]
    return zip(texts[1::2], texts[2::2], dialog.rounds, strict=True)
