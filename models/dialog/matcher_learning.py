"""Fitting the word matcher: first its text part on all rounds, then its picture part on those with one."""

from collections.abc import Callable, Iterator
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.models.dialog.matcher_inputs import Pictures, Rounds
from viscoref.models.dialog.matcher_network import PictureScorer, TextScorer

_ROUNDS_IN_BATCH = 128
_OPTIONS_FOR_TEXT = 40
_TEXT_OPTIMISER = {"lr": 4e-3, "weight_decay": 0.1}
# The picture part has few examples, and overfits sooner.
_PICTURE_OPTIMISER = {"lr": 8e-3, "weight_decay": 0.5}


def fit_text(scorer: TextScorer, texts: Tensor, rounds: Rounds, epochs: int) -> Iterator[float]:
    """Yields each epoch's mean loss. A round's first option is its true answer."""

    def scores(rows: Tensor) -> Tensor:
        found: Tensor = scorer(texts, _with_some_options(rounds.take(rows))).scores
        return found

    return _fit(scorer, scores, len(rounds.questions), epochs, **_TEXT_OPTIMISER)


def fit_picture(
    scorer: PictureScorer,
    text: TextScorer,
    texts: Tensor,
    rounds: Rounds,
    pictures: Pictures,
    picture_rows: Tensor,
    epochs: int,
) -> Iterator[float]:
    """The text part stays fixed, so this learns only what the words leave open."""

    def scores(rows: Tensor) -> Tensor:
        some = rounds.take(rows)
        with torch.no_grad():
            reading = text(texts, some)
        found: Tensor = reading.scores + scorer(texts, some, reading, pictures.take(picture_rows[rows]))
        return found

    return _fit(scorer, scores, len(rounds.questions), epochs, **_PICTURE_OPTIMISER)


def _with_some_options(rounds: Rounds) -> Rounds:
    wrong = 1 + torch.randperm(rounds.options.shape[1] - 1)[: _OPTIONS_FOR_TEXT - 1]
    return rounds._replace(options=rounds.options[:, functional.pad(wrong, (1, 0))])


def _fit(
    network: nn.Module,
    scores: Callable[[Tensor], Tensor],
    count: int,
    epochs: int,
    lr: float,
    weight_decay: float,
) -> Iterator[float]:
    optimiser = torch.optim.AdamW(network.parameters(), lr, weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * ceil(count / _ROUNDS_IN_BATCH))
    for _ in range(epochs):
        network.train()
        total = 0.0
        for rows in torch.randperm(count).split(_ROUNDS_IN_BATCH):
            loss = -scores(rows).log_softmax(1)[:, 0].mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item() * len(rows) / count
        network.eval()
        yield total
