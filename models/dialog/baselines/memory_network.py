"""The memory network (MN): the question and the picture attend to the caption and each earlier round."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import RecurrentSettings
from viscoref.models.dialog.baselines.recurrent import RecurrentRanker
from viscoref.models.dialog.baselines.recurrent_inputs import Rounds


class MemoryNetwork(RecurrentRanker):
    def __init__(self, info: DialogInfo[RecurrentSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        self.question_reader, self.fact_reader = self.new_reader(), self.new_reader()
        self.query = nn.Linear(self.width + self.picture_width, self.width)
        self.recalled = nn.Linear(self.width, self.width)
        self.fusion = nn.Linear(self.width, self.width)

    def encode(self, rounds: Rounds, pictures: Tensor) -> Tensor:
        questions = self.read(self.question_reader, rounds.questions)
        queries = torch.tanh(self.query(torch.cat([questions, pictures], -1)))
        facts = rounds.by_dialog(self.read(self.fact_reader, rounds.facts))
        attended = functional.scaled_dot_product_attention(
            rounds.by_dialog(queries), facts, facts, is_causal=True, scale=1.0
        )
        recalled = torch.tanh(self.recalled(self.dropout(attended[rounds.present])))
        return torch.tanh(self.fusion(queries + recalled))
