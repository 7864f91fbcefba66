"""The dialog transformer, in both its forms. Equation numbers are those of Li and Moens 2021."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForMaskedLM

from viscoref.core.model_info import DialogInfo
from viscoref.core.ranker_settings import TransformerSettings
from viscoref.corpora.coco import CLASS_SLOTS
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import Strings
from viscoref.english.tags import TAGS
from viscoref.models.base import feed_forward, to_device
from viscoref.models.dialog.antecedents import Antecedents
from viscoref.models.dialog.forms import FORMS
from viscoref.models.dialog.interface import AttentionMap, Example, RankerNetwork
from viscoref.models.dialog.negatives import Negatives
from viscoref.models.dialog.packing import Packed, Picture
from viscoref.models.dialog.regions import GIST_WIDTH, RegionEmbedding
from viscoref.models.dialog.targets import Answers, TrainingBatch, training_batch
from viscoref.models.dialog.utterances import SubwordCache, Subwords
from viscoref.models.encoders.adapter import EncoderAdapter
from viscoref.models.gpu import is_gpu
from viscoref.models.precision import mixed_precision

_RESOLVER_FOLDER = "resolver"
_MATCH_GAIN = 4
_SENTENCES = 21  # M
_SENTENCE_SCALE = 100  # k


def sentence_embedding(sentences: Tensor, width: int) -> Tensor:
    """Equations 6 and 7, the second constraint: the dot product falls as sentences get further apart."""
    exponents = torch.arange(0, width, 2, device=sentences.device) / width
    angles = sentences[:, None] / (_SENTENCES + 10000**exponents)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1) / _SENTENCE_SCALE


def _answer_loss(scores: Tensor, answers: Answers) -> Tensor:
    scores = scores.view_as(answers.targets) - answers.log_chances
    if scores.shape[1] == 1:  # equation 3
        each = functional.binary_cross_entropy_with_logits(scores, answers.targets, reduction="none")[:, 0]
    else:
        each = functional.cross_entropy(scores, answers.targets, reduction="none")
    return (each * answers.weights).sum()


class DialogTransformer(RankerNetwork):
    auto_class = AutoModelForMaskedLM
    info: DialogInfo[TransformerSettings]

    def __init__(self, info: DialogInfo[TransformerSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        self.adapter = EncoderAdapter(encoder)
        self._form = FORMS[info.settings.attention](info.settings)
        self.tag_embedding = nn.Embedding(len(TAGS), self.embedding_width)
        nn.init.zeros_(self.tag_embedding.weight)
        self.tag_head = nn.Linear(self.width, len(TAGS))
        self._shares_context = info.settings.attention == "shared"
        self.answer_head = feed_forward([(3 if self._shares_context else 1) * self.width, self.width, 1])
        self.antecedents: Antecedents | None = None
        if info.feature_width:
            self.region_embedding = RegionEmbedding(info.feature_width, self.embedding_width)
            self.region_head = feed_forward([self.width, self.width, CLASS_SLOTS])
        if info.feature_width and self._shares_context:
            self.picture_head = nn.Linear(GIST_WIDTH, self.width, bias=False)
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

    def subword_cache(self, strings: Strings) -> SubwordCache:
        return SubwordCache(self.tokenizer, strings, self.antecedents)

    def start_training(
        self, pictures: Sequence[Picture], answer_counts: Callable[[], Mapping[int, int]]
    ) -> None:
        settings = self.info.settings
        counts = answer_counts() if settings.hard_negatives == "frequent" else {}
        self._negatives = Negatives(settings, self.encoder.get_input_embeddings().weight, counts)
        if pictures:
            self.region_embedding.calibrate(
                torch.stack([torch.tensor(one.features).float() for one in pictures])
            )

    def training_batch(self, examples: Sequence[Example], cache: SubwordCache) -> TrainingBatch:
        mask_id = self.tokenizer.mask_token_id
        return training_batch(examples, cache, self._negatives, self._form, mask_id, is_gpu(self.device))

    def score_options(
        self,
        cache: SubwordCache,
        dialog: Dialog,
        picture: Picture | None,
        options: Mapping[int, Sequence[int]],
    ) -> list[float]:
        scores = []
        for window in cache.windows(dialog, options, self.info.settings.max_positions):
            for part in self._form.scoring_parts(window, self.device.type):
                packed = to_device(self._form.pack([(part, picture)], is_gpu(self.device)), self.device)
                with mixed_precision(self.device):
                    scores += self.option_scores(self.encode(packed), packed).tolist()
        return scores

    @torch.inference_mode()
    def attention_map(self, utterances: Sequence[Subwords], picture: Picture | None) -> AttentionMap:
        packed, layers = self._form.pack_whole(utterances, picture), list[Tensor]()
        on_device = to_device(packed, self.device)
        self.adapter.encode(self.embed(on_device), on_device.layout._replace(recorded=layers))
        # From the block's order back to the table's: subwords, then regions.
        count = len(packed.subwords)
        weights = torch.stack(layers).mean(0).cpu()[packed.slots[:count]][:, packed.slots].numpy()
        return AttentionMap(
            weights[:, :count],
            weights[:, count:],
            packed.subwords.numpy(),
            packed.tags.numpy(),
            packed.sentences.numpy(),
        )

    def encode(self, packed: Packed) -> Tensor:
        return self.adapter.encode(self.embed(packed), packed.layout)

    def option_scores(self, hidden: Tensor, packed: Packed) -> Tensor:
        if self._shares_context:
            return self._matches(hidden, packed)
        # Equation 3's classifier, on each sample's [CLS].
        logits: Tensor = self.answer_head(hidden[packed.blocks[0].queries[:, 0]])
        return logits[:, 0].float()

    def _matches(self, hidden: Tensor, packed: Packed) -> Tensor:
        sizes, tokens = packed.sizes, hidden[: len(packed.utterances)]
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
            ("word", settings.word_loss_weight, self.adapter.word_logits, batch.words),  # equation 1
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
        regions = hidden[len(packed.subwords) :].view(len(packed.features), -1, self.width)[:, 1:]
        predicted = self.region_head(regions[masked.places.unbind(1)]).float().log_softmax(-1)
        return (functional.kl_div(predicted, masked.targets, reduction="none").sum(-1) * masked.weights).sum()

    def embed(self, packed: Packed) -> Tensor:
        settings, constraints = self.info.settings, []
        if settings.tag_embedding:
            constraints.append(self.tag_embedding(packed.tags))
        if settings.sentence_embedding:
            constraints.append(sentence_embedding(packed.sentences, self.embedding_width))
        parts = [self.adapter.embed(packed.subwords, packed.positions, packed.sentences % 2, *constraints)]
        if len(packed.features):
            parts.append(self.region_embedding(packed.features, packed.boxes).flatten(0, 1))
        embedded: Tensor = self.adapter.dropout(torch.cat(parts))
        return embedded
