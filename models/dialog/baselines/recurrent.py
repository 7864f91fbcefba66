"""What the three rankers of Das et al. 2017 share: word embeddings, a picture's vector and the decoder.

Each of them encodes a round as one vector. The discriminative decoder reads each option with an LSTM, and
scores it by its dot product with that vector.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import RecurrentSettings
from viscoref.corpora.records import Dialog
from viscoref.models.base import to_device
from viscoref.models.dialog.baselines.recurrent_inputs import Rounds, Texts, mean_region, rounds_batch
from viscoref.models.dialog.forms import sample_for_softmax
from viscoref.models.dialog.interface import Example, RankerNetwork
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.packing import Picture
from viscoref.models.dialog.utterances import SubwordCache


class TrainingBatch(NamedTuple):
    rounds: Rounds
    targets: Tensor  # [scored rounds, options]: probabilities
    log_chances: Tensor  # [scored rounds, options]: the log of each one's sampling probability
    weights: Tensor  # [scored rounds]: they sum to 1 in each dialog


class RecurrentRanker(RankerNetwork):
    auto_class = AutoModel
    info: DialogInfo[RecurrentSettings]

    def __init__(self, info: DialogInfo[RecurrentSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        # Only the word embeddings are kept of the pretrained encoder.
        self.encoder = encoder.get_input_embeddings()
        self.width = info.settings.recurrent_width
        self.dropout = nn.Dropout(info.settings.dropout)
        self.option_reader = nn.LSTM(self.embedding_width, self.width, batch_first=True)
        # The picture's vector is as wide as the LSTMs, or has no width if no training dialog had a picture.
        self.picture_width = self.width if info.feature_width else 0
        if info.feature_width:
            self.mean_picture = nn.Buffer(torch.zeros(info.feature_width))
            self.picture_projection = nn.Linear(info.feature_width, self.width, bias=False)

    @abstractmethod
    def encode(self, rounds: Rounds, pictures: Tensor) -> Tensor:
        """A vector for each round, from it and those before it. `pictures` has a row for each round too."""

    def new_reader(self, added_width: int = 0) -> nn.LSTM:
        """An LSTM over words, each of which is followed by `added_width` other numbers."""
        layers = self.info.settings.recurrent_layers
        return nn.LSTM(self.embedding_width + added_width, self.width, layers, batch_first=True)

    def embed(self, subwords: Tensor) -> Tensor:
        """Pretrained embeddings differ in size by family, and are far smaller than an LSTM expects."""
        words: Tensor = self.dropout(functional.layer_norm(self.encoder(subwords), [self.embedding_width]))
        return words

    def read(self, reader: nn.LSTM, texts: Texts, added: Tensor | None = None) -> Tensor:
        """The reader's last state for each text. A text's row of `added` follows each of its words."""
        # Texts of about one length are padded and read together. A packed sequence needs no padding, but on
        # a CPU each of its steps fills a gradient as large as the whole input, which takes longer.
        groups = texts.lengths.log2().ceil()
        last = torch.zeros(len(groups), self.width, device=self.device)
        for group in groups.unique():
            rows = (groups == group).nonzero()[:, 0]
            lengths = texts.lengths[rows]
            words = self.embed(texts.subwords[rows, : int(lengths.max())])
            if added is not None:
                words = torch.cat([words, added[rows, None].expand(-1, words.shape[1], -1)], -1)
            states, _ = reader(words)
            last = last.index_copy(0, rows, states.take_along_dim(lengths[:, None, None] - 1, dim=1)[:, 0])
        return last

    def start_training(
        self, pictures: Sequence[Picture], answer_counts: Callable[[], Mapping[int, int]]
    ) -> None:
        settings = self.info.settings
        counts = answer_counts() if settings.hard_negatives == "frequent" else {}
        self._negatives = Negatives(settings, self.encoder.weight, counts)
        if pictures:
            self.mean_picture.copy_(torch.stack(list(map(mean_region, pictures))).mean(0))

    def training_batch(self, examples: Sequence[Example], cache: SubwordCache) -> TrainingBatch:
        sampled = [
            sample_for_softmax(one, cache, self._negatives, np.random.default_rng(one.seed))
            for one in examples
        ]
        dialogs = [
            (one.dialog, one.picture, {row.round: row.options for row in rows})
            for one, rows in zip(examples, sampled, strict=True)
        ]
        return TrainingBatch(
            rounds_batch(dialogs, cache, self.info.feature_width),
            torch.tensor([row.targets for rows in sampled for row in rows]),
            torch.tensor([row.chances for rows in sampled for row in rows]).log(),
            torch.tensor([1 / len(rows) for rows in sampled for _ in rows]),
        )

    def forward(self, batch: TrainingBatch) -> dict[str, Tensor]:
        scores = self._scores(batch.rounds).view_as(batch.targets) - batch.log_chances
        return {
            "answer": (
                functional.cross_entropy(scores, batch.targets, reduction="none") * batch.weights
            ).sum()
        }

    def score_options(
        self,
        cache: SubwordCache,
        dialog: Dialog,
        picture: Picture | None,
        options: Mapping[int, Sequence[int]],
    ) -> list[float]:
        rounds = rounds_batch([(dialog, picture, options)], cache, self.info.feature_width)
        return self._scores(to_device(rounds, self.device)).tolist()

    def _scores(self, rounds: Rounds) -> Tensor:
        # An LSTM's cell adds up many small steps, which bfloat16 would round away.
        with torch.autocast(self.device.type, enabled=False):
            pictures = self._pictures(rounds).repeat_interleave(rounds.present.sum(1), dim=0)
            encoded, options = self.encode(rounds, pictures), self.read(self.option_reader, rounds.options)
            # Unlike plain indexing, index_select adds up its gradient quickly and in a fixed order.
            pairs = encoded.index_select(0, rounds.round_of) * options.index_select(0, rounds.option_of)
            return pairs.sum(-1)

    def _pictures(self, rounds: Rounds) -> Tensor:
        """Each dialog's picture, less what all pictures share. A dialog without one gets zeros."""
        if not self.picture_width:
            return rounds.pictures
        centred = functional.normalize(rounds.pictures - self.mean_picture, dim=-1)
        projected: Tensor = self.picture_projection(self.dropout(centred * rounds.has_picture[:, None]))
        return projected
