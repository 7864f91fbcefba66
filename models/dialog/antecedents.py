"""The antecedents that a trained resolver finds for a question's pronouns, as text for the ranker."""

from functools import lru_cache
from pathlib import Path

import torch

from viscoref.corpora.from_turns import resolver_dialog
from viscoref.corpora.records import Dialog
from viscoref.dialogs.turns import visdial_turns
from viscoref.english.pronouns import find_pronouns
from viscoref.models.coref.referents import find_referents
from viscoref.models.coref.systems import saved_network

_CONTEXT_TURNS = 18  # a whole VisDial history; even, so that it starts with a question
_CACHED_QUESTIONS = 1 << 16


class Antecedents:
    """The resolver stays on the CPU, where batches are made, and is not trained."""

    def __init__(self, folder: Path) -> None:
        # Building it uses random numbers, which must not change the ranker's own initialisation.
        with torch.random.fork_rng(devices=[]):
            self.resolver = saved_network(folder)
        self._cached_resolve_last = lru_cache(_CACHED_QUESTIONS)(self._resolve_last)

    def __call__(self, dialog: Dialog, number: int) -> str:
        """Return the antecedents of the pronouns in round `number`'s question, joined by commas.

        Nothing after that question is read, so the answer can't leak into the result.
        """
        turns = dialog.turns[max(2 * number - _CONTEXT_TURNS, 0) : 2 * number + 1]
        return self._cached_resolve_last((dialog.caption, *turns)) if find_pronouns(turns[-1]) else ""

    def _resolve_last(self, texts: tuple[str, ...]) -> str:
        dialog = resolver_dialog(visdial_turns(texts[0], texts[1:]))
        start = len(dialog.words) - len(dialog.sentences[-1])
        spans = [
            found.antecedents[0]
            for found in find_referents(self.resolver, [dialog])[0]
            if found.word >= start and found.antecedents
        ]
        return ", ".join(dict.fromkeys(" ".join(dialog.words[first : last + 1]) for first, last in spans))
