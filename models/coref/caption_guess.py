"""Guessing a caption's words from its dialog, which tells the caption's phrases in a pool from the negatives.

Every VisDial dialog teaches this without a label, and a bag of words reads thousands of them in seconds.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.corpora.coco import CLASS_SLOTS, CLASSES_BY_NOUN
from viscoref.models.base import feed_forward, padded
from viscoref.models.coref.batches import FUNCTION_WORDS, InputBatch, word_numbers
from viscoref.models.coref.inputs import Words

FIT_FEATURES = 5
_KNOWN_WORDS = 3000
_FOLDS = 3
_WIDTH = 256
_DROPOUT = 0.3
_HIDDEN_OBJECTS_SHARE = 0.2  # of the examples, so that it also learns to guess without a picture
_EPOCHS = 10
_BATCH_SIZE = 128
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1


class GuessingExample(NamedTuple):
    caption: Words
    dialog: Words  # the words of its questions and answers
    classes: Sequence[int] = ()  # of the picture's objects


class CaptionGuesser(nn.Module):
    """Each of its networks leaves one fold of the dialogs out. Word 0 stands for all the unknown ones.

    While the resolver trains, a dialog gets the guess of the network that never saw it, or the resolver would
    learn to trust the guesses too much. Afterwards it gets the mean of all.
    """

    prior: Tensor  # the share of captions that have each word

    def __init__(self, words: list[str], reads_objects: bool = False) -> None:
        super().__init__()
        self.words, self.reads_objects = words, reads_objects
        widths = [1 + len(words) + CLASS_SLOTS * reads_objects, _WIDTH, 1 + len(words)]
        self.networks = nn.ModuleList(feed_forward(widths) for _ in range(_FOLDS))
        self.register_buffer("prior", torch.full((1 + len(words),), 0.5))
        if reads_objects:
            self.word_classes = nn.Buffer(torch.zeros(1 + len(words), CLASS_SLOTS))
            for word, number in word_numbers(words).items():
                self.word_classes[number, list(CLASSES_BY_NOUN.get(word, ()))] = 1
            # For each network: what a noun gains if its class is among the objects, and if it is not.
            self.noun_weights = nn.ParameterList(torch.tensor([1.5, -1.0]) for _ in range(_FOLDS))

    @classmethod
    def fitted(cls, examples: Sequence[GuessingExample], seed: int, reads_objects: bool = False) -> Self:
        counts = Counter(word for one in examples for word in sorted({*one.caption, *one.dialog}))
        torch.manual_seed(seed)
        guesser = cls([word for word, _ in counts.most_common(_KNOWN_WORDS)], reads_objects)
        numbers = word_numbers(guesser.words)
        captions, dialogs = (
            padded([sorted({0} | {numbers.get(word, 0) for word in text}) for text in texts], 0)
            for texts in (
                (set(one.caption) - FUNCTION_WORDS for one in examples),
                (one.dialog for one in examples),
            )
        )
        uses = torch.bincount(captions[captions > 0], minlength=len(guesser.prior))
        guesser.prior = (uses + 1) / (len(captions) + 2)
        folds = torch.cat([_folds(guesser._bags(some)) for some in dialogs.split(_BATCH_SIZE)])
        classes = padded([[0, *one.classes] for one in examples], 0)
        for fold in range(_FOLDS):
            guesser._learn(fold, *(part[folds != fold] for part in (captions, dialogs, classes)))
        return guesser

    def forward(self, batch: InputBatch) -> Tensor:
        """[dialogs, pool, features], from how much likelier the dialog makes each word of a phrase."""
        bags = self._bags(batch.dialogs.numbers)
        with torch.autocast(bags.device.type, enabled=False):
            guesses = torch.stack([self._guess(fold, bags, batch.classes) for fold in range(_FOLDS)])
        dialogs = torch.arange(len(bags), device=bags.device)
        guess = guesses[_folds(bags), dialogs] if self.training else guesses.mean(0)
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

    def _guess(self, fold: int, bags: Tensor, classes: Tensor, dropout: float = 0.0) -> Tensor:
        """[dialogs, words]: each word's log odds of being in the caption, less the prior's."""
        network: Any = self.networks[fold]
        inputs, from_nouns = functional.dropout(bags, dropout), bags.new_zeros(())
        if self.reads_objects:
            objects = bags.new_zeros(len(bags), CLASS_SLOTS).scatter_(1, classes, (classes > 0).float())
            inputs, seen = torch.cat([inputs, objects], 1), (objects @ self.word_classes.T).clamp(max=1)
            unseen = (self.word_classes.amax(1) - seen) * objects.amax(1, keepdim=True)
            from_nouns = torch.stack([seen, unseen], -1) @ self.noun_weights[fold]
        guess: Tensor = network[-1](functional.dropout(network[:-1](inputs), dropout)) + from_nouns
        return guess

    def _learn(self, fold: int, captions: Tensor, dialogs: Tensor, classes: Tensor) -> None:
        batches = [rows for _ in range(_EPOCHS) for rows in torch.randperm(len(dialogs)).split(_BATCH_SIZE)]
        learnt = [
            *self.networks[fold].parameters(),
            *([self.noun_weights[fold]] if self.reads_objects else []),
        ]
        optimiser = torch.optim.AdamW(learnt, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
        for rows in batches:
            shown = classes[rows]
            if self.reads_objects:
                shown = shown * (torch.rand(len(rows), 1) >= _HIDDEN_OBJECTS_SHARE)
            logits = self._guess(fold, self._bags(dialogs[rows]), shown, _DROPOUT) + self.prior.logit()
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
