"""A vision-language encoder, SigLIP, which puts pictures, their regions and words into one space."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor
from torch.nn import functional
from transformers import AutoImageProcessor, AutoTokenizer, SiglipTextModel, SiglipVisionModel

from viscoref.models.gpu import explaining_full_memory
from viscoref.models.hub import load_pretrained
from viscoref.models.precision import mixed_precision
from viscoref.models.vision.weights import picture_encoder_folder

_WORDS_IN_PASS = 16
_PROMPT = "a photo of {}"


class PictureEncoder:
    @explaining_full_memory()
    def __init__(self, name: str, device: torch.device) -> None:
        folder, self._device = str(picture_encoder_folder(name)), device
        self._network = load_pretrained(SiglipVisionModel.from_pretrained, folder, dtype=torch.float32)
        self._network.eval().to(device)
        self._processor = load_pretrained(AutoImageProcessor.from_pretrained, folder)

    def pixels_of(self, picture: Image) -> Tensor:
        """The network's input, on the CPU. It has the same shape for every picture."""
        pixels: Tensor = self._processor(picture, return_tensors="pt")["pixel_values"][0]
        return pixels

    @torch.inference_mode()
    @explaining_full_memory()
    def embed(self, pixels: Sequence[Tensor], boxes: Sequence[NDArray[np.float32]]) -> NDArray[np.float16]:
        """Unit vectors of each whole picture and then of its boxes, in one pass.

        Pictures beyond the last that has `boxes` only fill the batch.
        """
        with mixed_precision(self._device):
            batch = self._network(pixel_values=torch.stack(list(pixels)).to(self._device)).last_hidden_state
        pooled = [pool_boxes(self._network.head, *one) for one in zip(batch.float(), boxes, strict=False)]
        return torch.stack(pooled).half().cpu().numpy()


def pool_boxes(head: Any, patches: Tensor, boxes: NDArray[np.float32]) -> Tensor:
    """The encoder's own pooling, with each patch weighted by how much of it lies in the box."""
    corners = torch.cat([patches.new_tensor([[0, 0, 1, 1]]), patches.new_tensor(boxes)])
    side = math.isqrt(len(patches))
    starts = torch.arange(side, device=patches.device)
    columns, rows = (
        (torch.minimum(side * high[:, None], starts + 1) - torch.maximum(side * low[:, None], starts)).clamp(
            min=0
        )
        for low, high in (corners[:, ::2].T, corners[:, 1::2].T)
    )
    covered = (rows[:, :, None] * columns[:, None]).flatten(1).clamp(min=1e-12)
    probes = head.probe.expand(1, len(corners), -1)
    pooled = head.attention(
        probes, patches[None], patches[None], attn_mask=covered.log(), need_weights=False
    )[0][0]
    return functional.normalize(pooled + head.mlp(head.layernorm(pooled)), dim=-1)


@torch.no_grad()
@explaining_full_memory()
def word_vectors(name: str, words: Sequence[str], device: torch.device) -> Tensor:
    """A unit vector for each word, on the CPU."""
    folder = str(picture_encoder_folder(name))
    network = load_pretrained(SiglipTextModel.from_pretrained, folder, dtype=torch.float32).eval().to(device)
    # It was trained with every text padded to its full length, and shorter input gives unrelated vectors.
    subwords = load_pretrained(AutoTokenizer.from_pretrained, folder)(
        [_PROMPT.format(word) for word in words],
        padding="max_length",
        max_length=network.config.max_position_embeddings,
        truncation=True,
        return_tensors="pt",
    )["input_ids"]
    vectors = [network(part.to(device)).pooler_output.cpu() for part in subwords.split(_WORDS_IN_PASS)]
    return functional.normalize(torch.cat(vectors), dim=-1)
