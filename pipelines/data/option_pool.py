"""VisDial's recipe for a round's 100 options (Das et al. 2017), from training answers alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from viscoref.core.errors import InputError
from viscoref.core.files import seed_from
from viscoref.corpora.records import OPTION_COUNT, Dialog, Round, string_id
from viscoref.corpora.tables import ANSWER_COUNTS

_COUNTS_FILE = "answer_counts.parquet"
_SIMILAR_QUESTIONS = 50
_POPULAR_ANSWERS = 30
_LEADING_WORDS = 3
_SIMILARITIES_AT_ONCE = 1 << 24


class TooFewDialogs(InputError):
    """There are training dialogs, but not enough for a ranker."""


class OptionPool:
    def __init__(self, dialogs: Iterable[Dialog]) -> None:
        answers_to = defaultdict(list)
        for dialog in dialogs:
            for round_ in dialog.rounds:
                if round_.answer is not None:
                    answers_to[round_.question].append(string_id(round_.answer))
        self._questions, self._answers_to = list(answers_to), list(answers_to.values())
        self._answers = list(chain.from_iterable(self._answers_to))
        self.counts = Counter(self._answers)
        self._popular = [answer for answer, _ in self.counts.most_common(_POPULAR_ANSWERS)]

    def complete(self, dialogs: Sequence[Dialog], seed: int) -> list[Dialog]:
        """Add options to each answered round that has none. One dialog's don't depend on the others."""
        questions = sorted(
            {one.question for dialog in dialogs for one in dialog.rounds if needs_options(one)}
        )
        if not questions:
            return list(dialogs)
        if len(self.counts) < OPTION_COUNT:
            raise TooFewDialogs(
                f"the training dialogs have {len(self.counts)} distinct answers, too few for {OPTION_COUNT} "
                "options; add dialogs, or lower options.holdout_dialogs"
            )
        nearest = dict(zip(questions, self._nearest(questions), strict=True))
        completed = []
        for dialog in dialogs:
            rng = Random(seed_from(seed, dialog.picture, dialog.turns))
            rounds = [
                self._with_options(one, nearest[one.question], rng) if needs_options(one) else one
                for one in dialog.rounds
            ]
            completed.append(replace(dialog, rounds=rounds))
        return completed

    def _with_options(self, round_: Round, nearest: list[int], rng: Random) -> Round:
        assert round_.answer is not None
        truth = string_id(round_.answer)
        groups = (self._answers_to[question] for question in nearest)
        plausible = chain.from_iterable(
            rng.sample(group, min(len(group), _SIMILAR_QUESTIONS)) for group in groups
        )
        chosen = dict.fromkeys([truth, *islice(plausible, _SIMILAR_QUESTIONS), *self._popular])
        while len(chosen) < OPTION_COUNT:
            chosen.update(dict.fromkeys(rng.choices(self._answers, k=OPTION_COUNT - len(chosen))))
        options = list(chosen)
        rng.shuffle(options)
        return replace(round_, options=options, true_option=options.index(truth))

    @cached_property
    def _index(self) -> tuple[Any, Any]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectoriser = TfidfVectorizer(analyzer=_features, dtype=np.float32)
        return vectoriser, vectoriser.fit_transform(self._questions).T.tocsr()

    def _nearest(self, questions: Sequence[str]) -> Iterator[list[int]]:
        vectoriser, known = self._index
        count = min(_SIMILAR_QUESTIONS, len(self._questions))
        chunk = max(_SIMILARITIES_AT_ONCE // len(self._questions), 1)
        # Breaks ties in a fixed way; many equal values also slow the partition down.
        tie_break = np.random.default_rng(0).random(len(self._questions), np.float32) * 1e-4
        for start in range(0, len(questions), chunk):
            for similarity in (vectoriser.transform(questions[start : start + chunk]) @ known).toarray():
                distance = tie_break - similarity
                best = np.argpartition(distance, count - 1)[:count]
                yield best[np.argsort(distance[best], kind="stable")].tolist()


def write_answer_counts(options: Path, counts: Counter[int]) -> None:
    rows = ({"id": answer, "count": count} for answer, count in counts.most_common())
    ANSWER_COUNTS.write(options / _COUNTS_FILE, rows)


def read_answer_counts(options: Path) -> dict[int, int]:
    """How often each string answers a training question."""
    table = ANSWER_COUNTS.read_arrow(options / _COUNTS_FILE)
    return dict(zip(table["id"].to_numpy().tolist(), table["count"].to_numpy().tolist(), strict=True))


def needs_options(round_: Round) -> bool:
    return round_.options is None and round_.answer is not None


def _features(question: str) -> list[str]:
    """The question's words, plus the first three with their positions, as in VisDial's recipe.

    TF-IDF over these replaces the recipe's GloVe vectors.
    """
    words = question.split() or [""]
    return [*words, *(f"{place}:{word}" for place, word in enumerate(words[:_LEADING_WORDS]))]
