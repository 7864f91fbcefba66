"""The training answers that a ranker chooses from when a question comes without options."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from viscoref.core.errors import InputError
from viscoref.core.model_info import BANK_FILE
from viscoref.corpora.records import OPTION_COUNT, Dialog, string_id
from viscoref.corpora.tables import plain_table

PUBLISHED_BANK_FILE = "published-answers.parquet"  # VisDial's part, which a shared model has instead
MAX_QUESTIONS = 50_000
_ANSWERS_TO_A_QUESTION = 20
# The rest of the candidates are the most frequent answers, as in VisDial's own options.
_FROM_SIMILAR_QUESTIONS = 70

# Rows and answers run from the most frequent down. Row 0 has no question: it has the overall answers.
_BANK = plain_table("answer_bank", 1, {"question": pa.string(), "answers": pa.list_(pa.string())})


def write_answer_bank(model_folder: Path, dialogs: Iterable[Dialog], file: str = BANK_FILE) -> None:
    answers_to: defaultdict[str, list[str]] = defaultdict(list)
    for dialog in dialogs:
        for round_ in dialog.rounds:
            if round_.answer:
                answers_to[round_.question].append(round_.answer)
    asked = {question: len(answers) for question, answers in answers_to.items()}
    overall = _most_frequent(Counter(chain.from_iterable(answers_to.values())), OPTION_COUNT)
    rows = [
        {"question": text, "answers": _most_frequent(Counter(answers_to[text]), _ANSWERS_TO_A_QUESTION)}
        for text in _most_frequent(asked, MAX_QUESTIONS)
    ]
    _BANK.write(model_folder / file, [{"question": None, "answers": overall}, *rows])


def _most_frequent(counts: dict[str, int], limit: int) -> list[str]:
    """Return the `limit` most frequent texts. A hash breaks ties, so the files' order doesn't matter."""
    return heapq.nlargest(limit, counts, key=lambda text: (counts[text], string_id(text)))


class AnswerBank:
    def __init__(self, model_folder: Path) -> None:
        # Importing scikit-learn takes a second, which a question with options shouldn't pay.
        from sklearn.feature_extraction.text import TfidfVectorizer

        path = model_folder / BANK_FILE
        if not path.is_file():
            path = model_folder / PUBLISHED_BANK_FILE
        rows = _BANK.read(path) if path.is_file() else []
        if len(rows) < 2:
            raise InputError(
                f"{model_folder} has no answers to choose from, and a shared model never has its owner's "
                "own; give options, or train the model again"
            )
        self._frequent: list[str] = rows[0]["answers"]
        self._answers: list[list[str]] = [row["answers"] for row in rows[1:]]
        self._words = TfidfVectorizer(token_pattern=r"\w+|^$|\S", ngram_range=(1, 2), dtype=np.float32)
        self._questions = self._words.fit_transform([row["question"] for row in rows[1:]])

    def candidates(self, question: str) -> list[str]:
        """Up to 100 distinct answers: those given to the most similar questions, then the most frequent."""
        similarity = (self._questions @ self._words.transform([question]).T).toarray()[:, 0]
        found: dict[str, None] = {}
        for row in np.argsort(-similarity, kind="stable"):
            if len(found) >= _FROM_SIMILAR_QUESTIONS or not similarity[row]:
                break
            found |= dict.fromkeys(self._answers[row])
        return list(dict.fromkeys([*list(found)[:_FROM_SIMILAR_QUESTIONS], *self._frequent]))[:OPTION_COUNT]
