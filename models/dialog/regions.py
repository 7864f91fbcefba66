"""A picture's detected regions as the transformer's input."""

import torch
from torch import Tensor, nn

GIST_WIDTH = 24


class RegionEmbedding(nn.Module):
    def __init__(self, feature_width: int, width: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(feature_width))
        self.scale = nn.Buffer(torch.ones(()))
        self.components = nn.Buffer(torch.zeros(feature_width, GIST_WIDTH))
        self.features = nn.Linear(feature_width, width)
        self.geometry = nn.Linear(5, width)
        self.norm = nn.LayerNorm(width)
        # Start at the size of the encoder's word embeddings.
        nn.init.constant_(self.norm.weight, 0.5)

    def calibrate(self, features: Tensor) -> None:
        """Fit the mean, scale and principal components to the features of some training pictures.

        Without this, what all pictures share would outweigh what tells them apart.
        """
        self.mean.copy_(features.mean((0, 1)))
        self.scale.copy_((features - self.mean).square().mean().sqrt().clamp(min=1e-6))
        _, sizes, axes = torch.linalg.svd(self.standardised(features).mean(1), full_matrices=False)
        count = min(GIST_WIDTH, len(features) // 2, len(sizes))
        self.components[:, :count] = axes[:count].T * len(features) ** 0.5 / sizes[:count].clamp(min=1)

    def gist(self, features: Tensor) -> Tensor:
        """Each picture's principal components, at unit variance so that the weak ones are learnt as fast."""
        return self.standardised(features).mean(1) @ self.components

    def standardised(self, features: Tensor) -> Tensor:
        """Centre and scale the features. A masked region stays all zeros."""
        return (features - self.mean) / self.scale * features.any(-1, keepdim=True)

    def forward(self, features: Tensor, boxes: Tensor) -> Tensor:
        features = self.standardised(features)
        features = torch.cat([features.mean(1, keepdim=True), features], dim=1)
        # The box (0, 0, 1, 1) is made on the device, because copying a list there would make the host wait.
        whole = nn.functional.pad(boxes.new_ones(len(boxes), 1, 2), (2, 0))
        boxes = torch.cat([whole, boxes], dim=1)
        areas = (boxes[..., 2:] - boxes[..., :2]).prod(-1, keepdim=True)
        embedded: Tensor = self.norm(
            self.features(features) + self.geometry(torch.cat([boxes, areas], dim=-1))
        )
        return embedded
