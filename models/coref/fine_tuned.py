"""The fine-tuned resolver. Two sets of heads share its encoder.

VisCoref's heads find the mentions among lower-case words, and let each choose an antecedent, with the
help of a pool and of objects. The pointer, if `pointer_share` trains one, is what reads users' dialogs.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

from viscoref.core.model_info import CorefInfo
from viscoref.core.resolver_settings import FineTunedSettings
from viscoref.corpora.labelled_texts import LabelledText
from viscoref.corpora.records import PronounType
from viscoref.english.analysis import Span
from viscoref.models.base import feed_forward, to_device
from viscoref.models.coref.batches import Batcher, InputBatch, MentionBatch, Texts, mention_batch
from viscoref.models.coref.caption_guess import CaptionGuesser
from viscoref.models.coref.chains import decide_groups, same_entity
from viscoref.models.coref.encoding import encode_by_length
from viscoref.models.coref.inputs import CorefInput
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.pointer.choosing import Pointer
from viscoref.models.coref.pointer.learning import PointerBatch, pointer_batch, pointer_losses
from viscoref.models.coref.pointer.scorer import SpanPointer
from viscoref.models.coref.pointer.windows import Window, WindowMaker
from viscoref.models.coref.pool_scorer import PoolScorer, dialog_features, object_features
from viscoref.models.coref.predictions import Decoded
from viscoref.models.coref.scorers import (
    HIDDEN_WIDTH,
    ContextualScorer,
    Phrases,
    SpanEncoder,
    VisualScorer,
    WordStates,
)
from viscoref.models.coref.targets import IGNORED, Labels, TrainingBatch, training_batch
from viscoref.models.encoders.low_rank import add_low_rank
from viscoref.models.precision import ATTENTION, mixed_precision

_IMPOSSIBLE = -1e4
# Low, because a phrase's probability is split among its possible boundaries, and an extra one is harmless.
_MIN_PHRASE_PROBABILITY = 0.15
# About a dialog's number of pronouns and clustered phrases; it brings the summed losses near 1.
_LOSS_SCALE = 10


class Encoded(NamedTuple):
    dialogs: WordStates
    pool: Phrases
    objects: Phrases


class Links(NamedTuple):
    log_antecedent: Tensor  # [dialogs, mentions, 1 + candidates]; "none" is first
    same_entity: Tensor  # [dialogs, candidates, candidates]: probabilities
    type_logits: Tensor  # [dialogs, mentions, types]
    alignment: Tensor | None  # [dialogs, candidates, 1 + objects]; None if the objects have no weight
    caption_logits: (
        Tensor | None
    )  # [dialogs, pool]: that a phrase is the caption's; None without a pool scorer


class VisCoref(ResolverNetwork):
    auto_class = AutoModel
    info: CorefInfo[FineTunedSettings]

    def __init__(self, info: CorefInfo[FineTunedSettings], encoder: Any, tokenizer: Any) -> None:
        super().__init__(info, encoder, tokenizer)
        settings = info.settings
        encoder.set_attn_implementation(ATTENTION)
        self.batcher = Batcher.for_encoder(tokenizer, encoder.config, info)
        self.spans = SpanEncoder(self.width, self.embedding_width)
        self.phrase_scorer = feed_forward([self.spans.width, HIDDEN_WIDTH, HIDDEN_WIDTH, 1], settings.dropout)
        self.type_scorer = feed_forward([self.spans.width, HIDDEN_WIDTH, len(PronounType)], settings.dropout)
        self.contextual = ContextualScorer(self.spans.width, settings.dropout)
        self.visual = VisualScorer(self.spans.width, settings.dropout)
        self.guesser = None
        if info.guessed_words:
            self.guesser = CaptionGuesser(info.guessed_words, settings.guesses_from_objects).requires_grad_(
                False
            )
            self.contextual.add_guess_weights()
        self.pool_scorer = None
        if settings.pool_loss_weight:
            self.pool_scorer = PoolScorer(bool(self.guesser), settings.visual_weight > 0)
        self.span_pointer = SpanPointer(self.width) if settings.pointer_share else None
        if settings.adapter_rank:
            add_low_rank(encoder, settings.adapter_rank, encoder.config.num_hidden_layers)

    @cached_property
    def pointer(self) -> Pointer | None:
        if self.span_pointer is None:
            return None
        maker = WindowMaker(self.tokenizer.backend_tokenizer.to_str(), self.batcher.max_pieces)
        return Pointer(maker, self._window_scores)

    @property
    def reads_words(self) -> bool:
        return self.info.settings.pointer_share < 1

    def pointer_batch(self, texts: Sequence[LabelledText]) -> PointerBatch:
        assert self.pointer
        return pointer_batch(self.pointer.maker, texts, self.tokenizer.pad_token_id)

    def training_batch(self, examples: Sequence[tuple[CorefInput, Labels]]) -> TrainingBatch:
        return training_batch(self.batcher, examples)

    def encode(self, batch: InputBatch) -> Encoded:
        words = self._word_states(batch.phrases)
        last = words.present.sum(-1, keepdim=True) - 1
        phrases = self.spans(words, torch.stack([torch.zeros_like(last), last], dim=-1))
        return Encoded(
            self._word_states(batch.dialogs), phrases.take(batch.pool), phrases.take(batch.objects)
        )

    def phrase_logits(self, encoded: Encoded, batch: InputBatch) -> Tensor:
        hidden = self.spans.projected(self.phrase_scorer[0], encoded.dialogs, batch.spans)
        logits: Tensor = self.phrase_scorer[1:](hidden)
        return logits.squeeze(-1).float()

    def link(self, encoded: Encoded, batch: InputBatch, found: MentionBatch) -> Links:
        dialogs, count = encoded.dialogs, found.spans.shape[1]
        mentions = self.spans(dialogs, found.spans)
        candidates = mentions.after(encoded.pool)
        topic = functional.normalize((dialogs.contextual * dialogs.present[..., None]).sum(1), dim=-1)

        weight = self.info.settings.visual_weight  # equation 2
        guesses = self.guesser(batch) if self.guesser and batch.pool.numel() else None
        scores = (1 - weight) * self.contextual(mentions, candidates, found, topic, guesses)
        alignment = None
        if weight:
            alignment = self.visual.alignment(candidates, encoded.objects, batch.objects >= 0)
            scores = scores + weight * self.visual(alignment, count)
        caption_logits = None
        if self.pool_scorer and batch.pool.numel():
            seen = None
            if alignment is not None:
                seen = object_features(encoded.pool, encoded.objects, batch.objects >= 0, alignment)
            said = dialog_features(encoded.pool, mentions, found, topic)
            caption_logits = self.pool_scorer(guesses, said, seen)
            # A phrase can be an antecedent only if it is the caption's.
            scores = scores + functional.pad(functional.logsigmoid(caption_logits), (0, count))[:, None]

        is_earlier = torch.ones(count, count, dtype=torch.bool, device=scores.device).tril(-1)
        in_pool = (batch.pool >= 0)[:, None].expand(-1, count, -1)
        allowed = torch.cat([in_pool, is_earlier.expand(len(scores), -1, -1)], dim=-1)
        log_antecedent = functional.pad(
            scores.float().masked_fill(~allowed, _IMPOSSIBLE), (1, 0)
        ).log_softmax(-1)
        same = same_entity(log_antecedent[..., 1:].exp())
        return Links(
            log_antecedent, same, self.type_scorer(mentions.vectors).float(), alignment, caption_logits
        )

    def forward(self, batch: TrainingBatch | PointerBatch) -> dict[str, Tensor]:
        if isinstance(batch, PointerBatch):
            assert self.span_pointer
            states = self._states(batch.subwords, batch.attended)
            return pointer_losses(self.span_pointer(states, batch.rows, batch.pronouns), batch)
        encoded, targets = self.encode(batch.inputs), batch.targets
        links = self.link(encoded, batch.inputs, batch.mentions)

        # Equation 1: the likelihood of all the right antecedents together.
        likelihood = links.log_antecedent.masked_fill(~targets.antecedents, _IMPOSSIBLE).logsumexp(-1)
        # Unlabelled cells are multiplied by 0. Selecting the others would make the host wait for a GPU.
        same = links.same_entity[:, batch.inputs.pool.shape[1] :]
        right = torch.where(targets.links == 1, same, 1 - same)
        losses = {
            "antecedent": -(likelihood * targets.antecedents.any(-1)).sum(),
            "link": -((right + 1e-5).log() * (targets.links != IGNORED)).sum(),
            "phrase": _binary_loss(self.phrase_logits(encoded, batch.inputs), targets.is_phrase) / 4,
            "type": self.info.settings.type_loss_weight
            * functional.cross_entropy(links.type_logits.mT, targets.types, reduction="sum"),
        }
        if links.alignment is not None and (weight := self.info.settings.alignment_loss_weight):
            chances = (links.alignment.float() * targets.objects).sum(-1)
            losses["alignment"] = -weight * ((chances + 1e-5).log() * targets.objects.any(-1)).sum()
        if links.caption_logits is not None:
            losses["pool"] = self.info.settings.pool_loss_weight * _binary_loss(
                links.caption_logits, targets.in_caption
            )
        return {name: loss / _LOSS_SCALE for name, loss in losses.items()}

    @torch.inference_mode()
    def decode(self, inputs: Sequence[CorefInput], align: bool = False) -> list[Decoded]:
        settings = self.info.settings
        batch = to_device(self.batcher.inputs(inputs), self.device)
        with mixed_precision(self.device):
            encoded = self.encode(batch)
            probabilities = self.phrase_logits(encoded, batch).sigmoid().cpu().numpy()
            mentions = list(map(_find_mentions, inputs, batch.spans.cpu().numpy(), probabilities))
            found = to_device(mention_batch(inputs, mentions), self.device)
            links = self.link(encoded, batch, found)
            alignment = None
            if align:
                phrases = self.spans(encoded.dialogs, found.spans)
                alignment = self.visual.alignment(phrases, encoded.objects, batch.objects >= 0).float().cpu()
        pool_width, decoded = batch.pool.shape[1], []
        for row, (one, spans) in enumerate(zip(inputs, mentions, strict=True)):
            real = [*range(len(one.pool)), *range(pool_width, pool_width + len(spans))]
            same = links.same_entity[row].cpu().numpy()[np.ix_(real, real)]
            choices = links.log_antecedent[row, : len(spans)].cpu().numpy()
            groups = decide_groups(settings, choices[:, [0, *(1 + column for column in real)]], same)
            types = links.type_logits[row].cpu().numpy() if settings.type_loss_weight else None
            aligned = None if alignment is None else alignment[row, :, : 1 + len(one.objects)].numpy()
            decoded.append(Decoded(spans, same, groups, types, aligned))
        return decoded

    @torch.inference_mode()
    def _window_scores(self, window: Window) -> list[NDArray[np.float32]]:
        assert self.span_pointer
        subwords, pronouns = (
            torch.tensor(one, device=self.device) for one in ([window.ids], [*window.pronouns.values()])
        )
        with mixed_precision(self.device):
            states = self._states(subwords, torch.ones_like(subwords))
            return [
                one.cpu().numpy() for one in self.span_pointer(states, torch.zeros_like(pronouns), pronouns)
            ]

    def _states(self, subwords: Tensor, attended: Tensor) -> Tensor:
        return encode_by_length(
            lambda ids, mask: self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state,
            subwords,
            attended,
        )

    def _word_states(self, texts: Texts) -> WordStates:
        hidden = self._states(texts.pieces, texts.attended)
        starts = texts.word_starts.clamp(min=0)
        static = self.encoder.get_input_embeddings()(texts.pieces.flatten()[starts])
        return WordStates(
            functional.layer_norm(hidden.flatten(0, 1)[starts], [self.width]),
            functional.layer_norm(static, [self.embedding_width]),
            texts.is_content,
            texts.word_starts >= 0,
        )


def _binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, (targets == 1).float(), weight=(targets != IGNORED).float(), reduction="sum"
    )


def _find_mentions(
    one: CorefInput, spans: NDArray[np.int64], probabilities: NDArray[np.float32]
) -> list[Span]:
    likely = np.flatnonzero((probabilities > _MIN_PHRASE_PROBABILITY) & (spans[:, 0] >= 0))
    phrases: list[Span] = []
    taken_words: set[int] = set()
    for first, last in spans[likely[np.argsort(-probabilities[likely])]].tolist():
        if taken_words.isdisjoint(words := range(first, last + 1)):
            taken_words.update(words)
            phrases.append((first, last))
    return sorted(phrases + [(word, word) for word in one.pronouns])
