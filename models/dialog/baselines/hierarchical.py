"""The hierarchical recurrent encoder (HRE): LSTMs read each round's words, and another reads the rounds."""

from typing import Any

import torch
from torch import Tensor, nn

from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import RecurrentSettings
from viscoref.models.dialog.baselines.recurrent import RecurrentRanker
from viscoref.models.dialog.baselines.recurrent_inputs import Rounds


class HierarchicalEncoder(RecurrentRanker):
    def __init__(self, info: DialogInfo[RecurrentSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        self.question_reader, self.fact_reader = self.new_reader(self.picture_width), self.new_reader()
        self.dialog_reader = nn.LSTM(2 * self.width, self.width, batch_first=True)

    def encode(self, rounds: Rounds, pictures: Tensor) -> Tensor:
        questions = self.read(self.question_reader, rounds.questions, added=pictures)
        joined = torch.cat([questions, self.read(self.fact_reader, rounds.facts)], -1)
        states, _ = self.dialog_reader(rounds.by_dialog(self.dropout(joined)))
        encoded: Tensor = states[rounds.present]
        return encoded
