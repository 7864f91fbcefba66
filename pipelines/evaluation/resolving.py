"""Judging what users get: `resolve` with its defaults, on labelled dialogs as someone would type them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from viscoref.core.errors import InputError
from viscoref.corpora.detokenising import typed, words_at
from viscoref.corpora.labelled_texts import Place
from viscoref.corpora.records import CorefDialog
from viscoref.corpora.rewrites import RewriteCase
from viscoref.corpora.trained_on import TrainedOn
from viscoref.dialogs.dialog import Dialog, speaker_count
from viscoref.english.analysis import Span
from viscoref.resolving.links import DialogInput
from viscoref.resolving.loading import LoadedResolver
from viscoref.resolving.resolve import resolve
from viscoref.resolving.results import Mention
from viscoref.scores.resolved import Counts, count_resolved
from viscoref.scores.rewrites import Verdict, judge_rewrite


@dataclass(frozen=True)
class Cases:
    """What a resolver is scored on."""

    dialogs: list[CorefDialog]
    rewrites: list[RewriteCase]

    def __len__(self) -> int:
        return len(self.dialogs) + len(self.rewrites)

    def without(self, trained_on: TrainedOn, place: Path | str, mend: str) -> Self:
        """`place` and `mend` are for the error, if nothing is left."""
        rest = type(self)(trained_on.others(self.dialogs), trained_on.others(self.rewrites))
        if not rest:
            raise InputError(
                f"no dialog of {place} can be scored, because a model here, or one that it started from, has "
                f"trained on them all; {mend}"
            )
        return rest


def judge_resolved(model: LoadedResolver, dialogs: Sequence[CorefDialog]) -> list[Counts]:
    forms = list(map(typed, dialogs))
    inputs = [
        DialogInput(turns, objects=one.objects, picture_vector=one.picture_vector)
        for one, (turns, _) in zip(dialogs, forms, strict=True)
    ]
    each = []
    for dialog, (_, places), found in zip(dialogs, forms, resolve(model, inputs), strict=True):
        links = {
            _words_of(one, places)[0]: [_words_of(phrase, places) for phrase in one.antecedents]
            for one in found.pronouns
            if one.confidence >= model.calibration.min_confidence
        }
        each.append(count_resolved(dialog, links))
    return each


def judge_rewrites(model: LoadedResolver, cases: Sequence[RewriteCase]) -> list[Verdict]:
    found = resolve(model, [DialogInput(one.turns, speaker_count(Dialog(one.turns))) for one in cases])
    return [judge_rewrite(case, one.standalone) for case, one in zip(cases, found, strict=True)]


def _words_of(mention: Mention, places: Sequence[Place]) -> Span:
    return words_at(places, Place(mention.turn, mention.start, mention.end))
