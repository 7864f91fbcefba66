"""Late fusion (LF): the question, the whole history and the picture are encoded apart, and then joined."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import RecurrentSettings
from viscoref.models.dialog.baselines.recurrent import RecurrentRanker
from viscoref.models.dialog.baselines.recurrent_inputs import Rounds


class LateFusion(RecurrentRanker):
    def __init__(self, info: DialogInfo[RecurrentSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        self.question_reader, self.history_reader = self.new_reader(), self.new_reader()
        self.fusion = nn.Linear(2 * self.width + self.picture_width, self.width)

    def encode(self, rounds: Rounds, pictures: Tensor) -> Tensor:
        parts = [self.read(self.question_reader, rounds.questions), self._histories(rounds), pictures]
        return torch.tanh(self.fusion(self.dropout(torch.cat(parts, -1))))

    def _histories(self, rounds: Rounds) -> Tensor:
        """A round's history begins with the last round's, so one pass over a dialog gives them all."""
        facts = rounds.facts
        is_subword = torch.arange(facts.subwords.shape[1], device=self.device) < facts.lengths[:, None]
        ends = rounds.by_dialog(facts.lengths).cumsum(1)
        dialogs = pad_sequence(list(facts.subwords[is_subword].split(ends[:, -1].tolist())), batch_first=True)
        states, _ = self.history_reader(self.embed(dialogs))
        histories: Tensor = states.take_along_dim(ends[..., None] - 1, dim=1)[rounds.present]
        return histories
