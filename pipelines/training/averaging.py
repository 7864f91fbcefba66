"""The mean of a model's weights over its last steps, which is steadier than any one step's."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil

import torch
from torch import Tensor, nn

from viscoref.core.settings import TrainSettings


class WeightAverage:
    def __init__(self, model: nn.Module, settings: TrainSettings) -> None:
        self._steps_before = settings.steps - ceil(settings.steps * settings.average_share)
        self._weights = {name: one for name, one in model.named_parameters() if one.requires_grad}
        # The mean, or the last step's weights while the model has the mean. Empty until averaging begins.
        self.spare: dict[str, Tensor] = {}

    def has_begun(self, step: int) -> bool:
        return step > self._steps_before

    @torch.no_grad()
    def add(self, step: int) -> None:
        """Take in the weights as they are after `step` steps."""
        count = step - self._steps_before
        if count == 1:
            self.spare = {name: one.clone() for name, one in self._weights.items()}
        elif count > 1:
            for name, one in self._weights.items():
                self.spare[name].lerp_(one, 1 / count)

    @contextmanager
    def in_the_model(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def restore(self, last_weights: dict[str, Tensor]) -> None:
        """Go on from a checkpoint, whose mean the model has just loaded."""
        self.spare = {name: one.to(self._weights[name].device) for name, one in last_weights.items()}
        self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for name, spare in self.spare.items():
            self.spare[name] = self._weights[name].clone()
            self._weights[name].copy_(spare)
