"""The word matcher, a second scorer whose scores are mixed with those of a ranker's network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import torch

from viscoref.core.errors import InputError
from viscoref.core.files import read_json, write_json
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import Strings
from viscoref.models.dialog.matcher_inputs import (
    FIRST_WORD,
    TextTable,
    numbered,
    stack_pictures,
    stack_rounds,
)
from viscoref.models.dialog.matcher_network import PictureScorer, TextScorer
from viscoref.models.dialog.packing import Picture
from viscoref.models.weights_file import load_weights, save_weights

_INFO_FILE = "matcher.json"


class WordMatcher:
    """It is small, so it stays on the CPU."""

    def __init__(self, words: Sequence[str], embedding_width: int | None) -> None:
        """`embedding_width` is that of the picture encoder's vectors, or None if it reads no pictures."""
        self.words, self.embedding_width = list(words), embedding_width
        self.numbers = {word: number for number, word in enumerate(words, FIRST_WORD)}
        self.text = TextScorer(FIRST_WORD + len(words)).eval()
        self.picture = PictureScorer(words, embedding_width).eval() if embedding_width else None

    @torch.inference_mode()
    def score_options(
        self, strings: Strings, dialog: Dialog, picture: Picture | None, options: Mapping[int, Sequence[int]]
    ) -> tuple[list[float], list[float]]:
        """Each option's score from the text, and what the picture adds to it, in the order of the rounds."""
        table = TextTable()
        each_round = table.rounds(dialog, options)
        texts, from_text, from_picture = numbered(table.texts(strings), self.numbers), [], []
        # One round at a time, because rounds may differ in their number of options.
        for rounds in (stack_rounds([one]) for one in each_round):
            reading = self.text(texts, rounds)
            added = torch.zeros_like(reading.scores)
            if self.picture and picture:
                added = self.picture(texts, rounds, reading, stack_pictures([picture]))
            from_text += reading.scores[0].tolist()
            from_picture += added[0].tolist()
        return from_text, from_picture

    def save(self, folder: Path) -> None:
        write_json(
            folder / _INFO_FILE, {"format": 1, "view_width": self.embedding_width, "words": self.words}
        )
        save_weights(self._networks(), folder)

    @classmethod
    def saved(cls, folder: Path) -> Self:
        try:
            info = read_json(folder / _INFO_FILE)
            if info["format"] != 1:
                raise InputError(
                    f"{folder} has format {info['format']}, from a later release; upgrade viscoref"
                )
            matcher = cls(info["words"], info["view_width"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is missing or damaged; restore it") from error
        load_weights(matcher._networks(), folder)
        return matcher

    def _networks(self) -> torch.nn.ModuleDict:
        return torch.nn.ModuleDict({"text": self.text} | ({"picture": self.picture} if self.picture else {}))
