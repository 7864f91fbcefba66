"""The dialog transformer, in both its forms. Equation numbers are those of Li and Moens 2021."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForMaskedLM

from viscoref._coco import CLASS_SLOTS
from viscoref._errors import SettingsError
from viscoref._formats.model_info import DialogInfo
from viscoref._formats.strings import Strings
from viscoref._settings import DialogSettings
from viscoref._text.tags import TAGS
from viscoref.models.base import EncoderModel, feed_forward
from viscoref.models.dialog.antecedents import Antecedents
from viscoref.models.dialog.packing import Packed
from viscoref.models.dialog.targets import Answers, TrainingBatch
from viscoref.models.dialog.utterances import PieceCache
from viscoref.models.precision import attend

_RESOLVER_FOLDER = "resolver"
_ROWS_IN_CACHE = 768
_GIST_WIDTH = 24
_MATCH_GAIN = 4
_SENTENCES = 21  # M
_SENTENCE_SCALE = 100  # k


def sentence_embedding(sentences: Tensor, width: int) -> Tensor:
    """Equations 6 and 7, the second constraint: the product of two falls with their distance."""
    exponents = torch.arange(0, width, 2, device=sentences.device) / width
    angles = sentences[:, None] / (_SENTENCES + 10000**exponents)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1) / _SENTENCE_SCALE


def check_encoder(config: Any, settings: DialogSettings) -> None:
    if config.model_type != "bert":
        raise SettingsError(
            f"params.yaml: the ranker needs an encoder with BERT's architecture, and {settings.encoder} "
            f"is a {config.model_type}; use google-bert/bert-base-uncased or a MiniLM"
        )
    if settings.max_positions > config.max_position_embeddings:
        raise SettingsError(
            f"params.yaml: max_positions is {settings.max_positions}, but {settings.encoder} has "
            f"{config.max_position_embeddings}; lower it"
        )


def _scoring_on_cpu(hidden: Tensor) -> bool:
    """Then work goes in small parts: the states of a whole dialog's options outgrow the caches."""
    return hidden.device.type == "cpu" and not torch.is_grad_enabled()


def _answer_loss(scores: Tensor, answers: Answers) -> Tensor:
    scores = scores.view_as(answers.targets) - answers.log_chances
    if scores.shape[1] == 1:  # equation 3
        each = functional.binary_cross_entropy_with_logits(scores, answers.targets, reduction="none")[:, 0]
    else:
        each = functional.cross_entropy(scores, answers.targets, reduction="none")
    return (each * answers.weights).sum()


class RegionEmbedding(nn.Module):
    def __init__(self, feature_width: int, width: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(feature_width))
        self.scale = nn.Buffer(torch.ones(()))
        self.components = nn.Buffer(torch.zeros(feature_width, _GIST_WIDTH))
        self.features = nn.Linear(feature_width, width)
        self.geometry = nn.Linear(5, width)
        self.norm = nn.LayerNorm(width)
        # Start at the size of the encoder's word embeddings.
        nn.init.constant_(self.norm.weight, 0.5)

    def calibrate(self, features: Tensor) -> None:
        """From some training pictures: what all of them share would drown what tells them apart."""
        self.mean.copy_(features.mean((0, 1)))
        self.scale.copy_((features - self.mean).square().mean().sqrt().clamp(min=1e-6))
        _, sizes, axes = torch.linalg.svd(self.standardised(features).mean(1), full_matrices=False)
        count = min(_GIST_WIDTH, len(features) // 2, len(sizes))
        self.components[:, :count] = axes[:count].T * len(features) ** 0.5 / sizes[:count].clamp(min=1)

    def gist(self, features: Tensor) -> Tensor:
        """Each picture's main components at unit variance, so that the weaker ones are learnt as fast."""
        return self.standardised(features).mean(1) @ self.components

    def standardised(self, features: Tensor) -> Tensor:
        """A masked region stays all zeros."""
        return (features - self.mean) / self.scale * features.any(-1, keepdim=True)

    def forward(self, features: Tensor, boxes: Tensor) -> Tensor:
        features = self.standardised(features)
        features = torch.cat([features.mean(1, keepdim=True), features], dim=1)
        boxes = torch.cat([boxes.new_tensor([0, 0, 1, 1]).expand(len(boxes), 1, 4), boxes], dim=1)
        areas = (boxes[..., 2:] - boxes[..., :2]).prod(-1, keepdim=True)
        embedded: Tensor = self.norm(
            self.features(features) + self.geometry(torch.cat([boxes, areas], dim=-1))
        )
        return embedded


class DialogTransformer(EncoderModel):
    auto_class = AutoModelForMaskedLM
    info: DialogInfo

    def __init__(self, info: DialogInfo, encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        check_encoder(encoder.config, info.settings)
        self.tag_embedding = nn.Embedding(len(TAGS), self.width)
        nn.init.zeros_(self.tag_embedding.weight)
        self.tag_head = nn.Linear(self.width, len(TAGS))
        self.shares_context = info.settings.attention == "shared"
        self.answer_head = feed_forward([(3 if self.shares_context else 1) * self.width, self.width, 1])
        self.antecedents: Antecedents | None = None
        if info.feature_width:
            self.region_embedding = RegionEmbedding(info.feature_width, self.width)
            self.region_head = feed_forward([self.width, self.width, CLASS_SLOTS])
        if info.feature_width and self.shares_context:
            self.picture_head = nn.Linear(_GIST_WIDTH, self.width, bias=False)
            nn.init.zeros_(self.picture_head.weight)

    @classmethod
    def untrained(cls, info: Any) -> Self:
        model = super().untrained(info)
        if info.settings.resolver:
            model.antecedents = Antecedents(Path(info.settings.resolver).expanduser())
        return model

    @classmethod
    def saved(cls, folder: Path, info: Any) -> Self:
        model = super().saved(folder, info)
        if info.settings.resolver:
            model.antecedents = Antecedents(folder / _RESOLVER_FOLDER)
        return model

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.antecedents:
            self.antecedents.resolver.save(folder / _RESOLVER_FOLDER)

    def piece_cache(self, strings: Strings) -> PieceCache:
        return PieceCache(self.tokenizer, strings, self.antecedents)

    def encode(self, packed: Packed) -> Tensor:
        hidden = self.embed(packed)
        rows = _ROWS_IN_CACHE if _scoring_on_cpu(hidden) else len(hidden)
        for layer in self.encoder.bert.encoder.layer:
            attended = self._attend(layer.attention.self, hidden, packed)
            parts = map(layer.attention.output, attended.split(rows), hidden.split(rows))
            hidden = torch.cat([layer.output(layer.intermediate(part), part) for part in parts])
        return hidden

    def option_scores(self, hidden: Tensor, packed: Packed) -> Tensor:
        if self.shares_context:
            return self._matches(hidden, packed)
        # Equation 3's classifier, on each sample's [CLS].
        logits: Tensor = self.answer_head(hidden[packed.blocks[0].queries[:, 0]])
        return logits[:, 0].float()

    def _matches(self, hidden: Tensor, packed: Packed) -> Tensor:
        sizes = torch.bincount(packed.utterances)
        tokens = hidden[: len(packed.utterances)]
        means = (
            tokens.new_zeros(len(sizes), self.width).index_add(0, packed.utterances, tokens) / sizes[:, None]
        )
        means = functional.layer_norm(means, [self.width])
        option, question = means[packed.options], means[packed.questions]
        scores: Tensor = self.answer_head(torch.cat([option, question, option * question], dim=-1))[
            :, 0
        ].float()
        return scores + self._picture_scores(option, packed) if len(packed.features) else scores

    def _picture_scores(self, option: Tensor, packed: Packed) -> Tensor:
        """A direct match of option and picture, which is learnt long before attention finds the regions."""
        wanted = self.picture_head(self.region_embedding.gist(packed.features))
        # The added row of zeros is for dialogs that have no picture.
        matches = (option * functional.pad(wanted, (0, 0, 0, 1))[packed.pictures]).sum(-1)
        return matches.float() * _MATCH_GAIN / math.sqrt(self.width)

    def forward(self, batch: TrainingBatch) -> dict[str, Tensor]:
        settings, packed = self.info.settings, batch.packed
        hidden = self.encode(packed)
        losses = {"answer": _answer_loss(self.option_scores(hidden, packed), batch.answers)}
        for name, weight, head, masked in (
            ("word", settings.word_loss_weight, self.encoder.cls, batch.words),  # equation 1
            ("tag", settings.tag_loss_weight, self.tag_head, batch.tags),  # equation 5
        ):
            if weight:
                each = functional.cross_entropy(head(hidden[masked.places]), masked.targets, reduction="none")
                losses[name] = weight * (each * masked.weights).sum()
        if settings.region_loss_weight and self.info.feature_width:
            losses["region"] = settings.region_loss_weight * self._region_loss(hidden, batch)
        return losses

    def _region_loss(self, hidden: Tensor, batch: TrainingBatch) -> Tensor:
        """Equation 2."""
        packed, masked = batch.packed, batch.regions
        if not len(masked.places):
            return hidden.new_zeros(())
        regions = hidden[len(packed.pieces) :].view(len(packed.features), -1, self.width)[:, 1:]
        predicted = self.region_head(regions[masked.places.unbind(1)]).float().log_softmax(-1)
        return (functional.kl_div(predicted, masked.targets, reduction="none").sum(-1) * masked.weights).sum()

    def embed(self, packed: Packed) -> Tensor:
        settings, bert = self.info.settings, self.encoder.bert.embeddings
        # Only a caption, question and option that together outrun the encoder share its last position.
        positions = packed.positions.clamp(max=self.encoder.config.max_position_embeddings - 1)
        text = bert.word_embeddings(packed.pieces) + bert.position_embeddings(positions)
        text = text + bert.token_type_embeddings(packed.sentences % 2)
        if settings.tag_embedding:
            text = text + self.tag_embedding(packed.tags)
        if settings.sentence_embedding:
            text = text + sentence_embedding(packed.sentences, self.width)
        parts = [bert.LayerNorm(text)]
        if len(packed.features):
            parts.append(self.region_embedding(packed.features, packed.boxes).flatten(0, 1))
        embedded: Tensor = bert.dropout(torch.cat(parts))
        return embedded

    def _attend(self, attention: Any, hidden: Tensor, packed: Packed) -> Tensor:
        heads = self.encoder.config.num_attention_heads

        def gathered(projection: nn.Module, indices: list[Tensor]) -> Iterator[Tensor]:
            table, flat = projection(hidden), [index.flatten() for index in indices]
            if _scoring_on_cpu(hidden):
                parts: Iterable[Tensor] = (table.index_select(0, index) for index in flat)
            else:
                # One gather for all blocks: each separate one would cost a table of zeros on the way back.
                parts = table.index_select(0, torch.cat(flat)).split([len(index) for index in flat])
            for part, index in zip(parts, indices, strict=True):
                yield part.view(*index.shape, heads, -1).transpose(1, 2)

        queries = gathered(attention.query, [block.queries for block in packed.blocks])
        keys = gathered(attention.key, [block.keys for block in packed.blocks])
        values = gathered(attention.value, [block.keys for block in packed.blocks])
        attended = [
            attend(
                partial(functional.scaled_dot_product_attention, attn_mask=block.allowed), *states
            ).transpose(1, 2)
            for *states, block in zip(queries, keys, values, packed.blocks, strict=True)
        ]
        return torch.cat([part.reshape(-1, self.width) for part in attended]).index_select(0, packed.slots)
