"""An open-vocabulary detector, OWL-ViT, which scores a picture's boxes against any words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor
from torchvision.ops import box_convert
from transformers import AutoImageProcessor, AutoTokenizer, OwlViTForObjectDetection

from viscoref.models.cpu import fastest_linear_layers
from viscoref.models.gpu import explaining_full_memory
from viscoref.models.hub import load_pretrained
from viscoref.models.vision.weights import box_finder_folder

_PROMPT = "a photo of a {}"


class Proposals(NamedTuple):
    boxes: NDArray[np.float32]  # [boxes, 4]: corners from 0 to 1
    matches: dict[str, NDArray[np.float32]]  # by text: each box's probability of showing it


class BoxFinder:
    @explaining_full_memory()
    def __init__(self, name: str, device: torch.device) -> None:
        folder, self._device = str(box_finder_folder(name)), device
        self._network = load_pretrained(OwlViTForObjectDetection.from_pretrained, folder, dtype=torch.float32)
        self._network.eval().to(device)
        self._processor = load_pretrained(AutoImageProcessor.from_pretrained, folder)
        self._tokenizer = load_pretrained(AutoTokenizer.from_pretrained, folder)

    @torch.inference_mode()
    @explaining_full_memory()
    def propose(self, picture: Image, texts: Sequence[str]) -> Proposals:
        """One pass over the picture serves all the texts, of which there must be at least one."""
        subwords = self._tokenizer(
            [_PROMPT.format(text) for text in texts],
            padding=True,
            truncation=True,
            max_length=self._network.config.get_text_config().max_position_embeddings,
            return_tensors="pt",
        ).to(self._device)
        pixels: Tensor = self._processor(picture, return_tensors="pt")["pixel_values"].to(self._device)
        with fastest_linear_layers(self._device):
            found = self._network(
                input_ids=subwords["input_ids"],
                attention_mask=subwords["attention_mask"],
                pixel_values=pixels,
            )
        boxes = box_convert(found.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1)
        matches = found.logits[0].T.sigmoid().cpu().numpy()
        return Proposals(boxes.cpu().numpy(), dict(zip(texts, matches, strict=True)))
