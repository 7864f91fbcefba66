"""Guessing a caption's words from its dialog, which tells the caption's phrases in a pool from the negatives.

Every VisDial dialog teaches this without a label, and a bag of words reads thousands of them in seconds.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.models.base import feed_forward, padded
from viscoref.models.coref.batches import FUNCTION_WORDS, InputBatch, word_numbers
from viscoref.models.coref.inputs import Words

FIT_FEATURES = 5
_KNOWN_WORDS = 3000
_FOLDS = 3
_WIDTH = 256
_DROPOUT = 0.3
_EPOCHS = 10
_BATCH_SIZE = 128
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1


class CaptionGuesser(nn.Module):
    """Each of its networks leaves one fold of the dialogs out. Word 0 stands for all the unknown ones.

    While the resolver trains, a dialog gets the guess of the network that never saw it, or the resolver would
    learn to trust the guesses too much. Afterwards it gets the mean of all.
    """

    prior: Tensor  # the share of captions that have each word

    def __init__(self, words: list[str]) -> None:
        super().__init__()
        self.words = words
        widths = [1 + len(words), _WIDTH, 1 + len(words)]
        self.networks = nn.ModuleList(feed_forward(widths) for _ in range(_FOLDS))
        self.register_buffer("prior", torch.full((1 + len(words),), 0.5))

    @classmethod
    def fitted(cls, examples: Sequence[tuple[Words, Words]], seed: int) -> Self:
        """Each example is a caption, and the words of its questions and answers."""
        counts = Counter(word for caption, dialog in examples for word in sorted({*caption, *dialog}))
        torch.manual_seed(seed)
        guesser = cls([word for word, _ in counts.most_common(_KNOWN_WORDS)])
        numbers = word_numbers(guesser.words)
        captions, dialogs = (
            padded([sorted({0} | {numbers.get(word, 0) for word in text}) for text in texts], 0)
            for texts in (
                (set(caption) - FUNCTION_WORDS for caption, _ in examples),
                (dialog for _, dialog in examples),
            )
        )
        uses = torch.bincount(captions[captions > 0], minlength=len(guesser.prior))
        guesser.prior = (uses + 1) / (len(captions) + 2)
        folds = torch.cat([_folds(guesser._bags(some)) for some in dialogs.split(_BATCH_SIZE)])
        for fold, network in enumerate(guesser.networks):
            guesser._learn(network, captions[folds != fold], dialogs[folds != fold])
        return guesser

    def forward(self, batch: InputBatch) -> Tensor:
        """[dialogs, pool, features], from how much likelier the dialog makes each word of a phrase."""
        bags = self._bags(batch.dialogs.numbers)
        with torch.autocast(bags.device.type, enabled=False):
            guesses = torch.stack([network(bags) for network in self.networks])
        guess = guesses[_folds(bags), range(len(bags))] if self.training else guesses.mean(0)
        gains = functional.logsigmoid(guess + self.prior.logit()) - self.prior.log()
        pool = batch.pool.clamp(min=0)
        words, is_content = batch.phrases.numbers[pool], batch.phrases.is_content[pool]
        known = is_content & (words > 0)
        own = gains.gather(1, words.flatten(1)).view_as(words) * known
        total = own.sum(-1)
        last = (batch.phrases.word_starts[pool] >= 0).sum(-1, keepdim=True) - 1
        among_pool = total.masked_fill(batch.pool < 0, -1e4).log_softmax(-1).clamp(min=-12)
        mean = total / known.sum(-1).clamp(min=1)
        head = own.gather(-1, last).squeeze(-1)
        # The constants only bring each feature near the range of the scorer's others.
        return torch.stack([total / 2, among_pool / 2 + 3, mean, head, own.amin(-1)], dim=-1)

    def _bags(self, numbers: Tensor) -> Tensor:
        return self.prior.new_zeros(len(numbers), len(self.prior)).scatter_(1, numbers, (numbers > 0).float())

    def _learn(self, network: Any, captions: Tensor, dialogs: Tensor) -> None:
        batches = [rows for _ in range(_EPOCHS) for rows in torch.randperm(len(dialogs)).split(_BATCH_SIZE)]
        optimiser = torch.optim.AdamW(
            network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
        for rows in batches:
            hidden = network[:-1](functional.dropout(self._bags(dialogs[rows]), _DROPOUT))
            logits = network[-1](functional.dropout(hidden, _DROPOUT)) + self.prior.logit()
            loss = functional.binary_cross_entropy_with_logits(
                logits, self._bags(captions[rows]), reduction="sum"
            )
            optimiser.zero_grad()
            (loss / _BATCH_SIZE).backward()
            optimiser.step()
            schedule.step()
        optimiser.zero_grad()


def _folds(bags: Tensor) -> Tensor:
    return (bags.long() * torch.arange(bags.shape[1], device=bags.device)).sum(1) % _FOLDS
