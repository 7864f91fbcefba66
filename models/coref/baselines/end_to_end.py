"""The paper's three networks, which are Lee et al. 2018's with a mention pool.

End-to-end has no `visual_weight`, End-to-end+Visual adds `picture_vector`, and VisCoref has the weight 0.4.
"""

from collections.abc import Sequence
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

from viscoref.core.errors import InputError
from viscoref.core.files import read_json, write_json
from viscoref.core.model_info import CorefInfo
from viscoref.core.resolver_settings import EndToEndSettings
from viscoref.english.analysis import Span
from viscoref.models.base import feed_forward, padded, to_device
from viscoref.models.coref.baselines.glove import read_glove
from viscoref.models.coref.baselines.pruning import CoarseToFine, top_spans
from viscoref.models.coref.baselines.recurrent import RecurrentEncoder, Sentences, sentence_batch
from viscoref.models.coref.batches import NULL_OBJECT, Batcher
from viscoref.models.coref.chains import decide_groups, same_entity
from viscoref.models.coref.inputs import CorefInput
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.predictions import Decoded
from viscoref.models.coref.scorers import HIDDEN_WIDTH, SpanEncoder, VisualScorer, WordStates
from viscoref.models.coref.targets import IGNORED, Labels, phrase_targets
from viscoref.models.precision import ATTENTION

_GLOVE_FILE = "glove.json"
_SPANS_PER_WORD = 0.4
_IMPOSSIBLE = -1e4
_LOSS_SCALE = 5  # makes the loop's gradient clipping at 1 equal to the authors' clipping at 5


class Document(NamedTuple):
    """Spans are over `words`: the dialog's, and then those of its pool and its objects."""

    words: Tensor  # rows of the batch's table of words
    spans: Tensor  # [spans, 2]: every candidate span of the dialog
    pool: Tensor  # [pool, 2]
    objects: Tensor  # [1 + objects, 2]; "null" is first
    speakers: Tensor  # [the dialog's words]
    picture: Tensor  # [picture_width]; zeros without a picture
    clusters: Tensor  # [pool + spans]: cluster numbers; 0 means no cluster
    is_mention: Tensor  # [spans]: 1, 0 or IGNORED


class Batch(NamedTuple):
    sentences: Sentences
    documents: list[Document]


class Scored(NamedTuple):
    kept: Tensor  # [mentions]: rows of `spans`, in reading order
    scores: Tensor  # [mentions, 1 + pool + mentions]; "none" is first
    alignment: Tensor | None  # [mentions, 1 + objects]
    mention_scores: Tensor  # [spans]


class EndToEnd(ResolverNetwork):
    auto_class = AutoModel
    info: CorefInfo[EndToEndSettings]

    def __init__(
        self,
        info: CorefInfo[EndToEndSettings],
        encoder: Any,
        tokenizer: Any,
        glove_words: Sequence[str] = (),
        glove_width: int = 0,
    ) -> None:
        super().__init__(info, encoder, tokenizer)
        settings = info.settings
        encoder.requires_grad_(False).set_attn_implementation(ATTENTION)
        self.batcher = Batcher.for_encoder(tokenizer, encoder.config, info)
        self._glove_rows = {word: row for row, word in enumerate(glove_words, 1)}
        self.words = RecurrentEncoder(
            encoder.config, self.embedding_width, (len(glove_words) + 1, glove_width) if glove_words else None
        )
        self.spans = SpanEncoder(self.words.width, self.words.static_width, settings.max_phrase_words)
        self.mention_scorer = feed_forward(
            [self.spans.width, HIDDEN_WIDTH, HIDDEN_WIDTH, 1], settings.dropout
        )
        self.contextual = CoarseToFine(
            self.spans.width,
            info.picture_width or 0,
            settings.dropout,
            settings.visual_weight,
            settings.scale_coarse_score,
        )
        if settings.visual_weight:
            self.visual = VisualScorer(self.spans.width, settings.dropout, priors=False)
        # Glorot initialisation, as in TensorFlow. With torch's larger default, a span's length would
        # decide its score.
        for part in (self.words, self.spans, self.contextual):
            for table in (one for one in part.modules() if isinstance(one, torch.nn.Embedding)):
                torch.nn.init.xavier_uniform_(table.weight)

    @classmethod
    def untrained(cls, info: Any) -> Self:
        if not info.settings.glove:
            return super().untrained(info)
        glove = read_glove(Path(info.settings.glove).expanduser())
        vectors = torch.from_numpy(np.array(list(glove.values())))
        model = super().untrained(info, list(glove), vectors.shape[1])
        model.words.get_buffer("glove")[1:] = vectors
        return model

    @classmethod
    def saved(cls, folder: Path, info: Any) -> Self:
        if not info.settings.glove:
            return super().saved(folder, info)
        try:
            glove = read_json(folder / _GLOVE_FILE)
            words, width = glove["words"], glove["width"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder / _GLOVE_FILE} is missing or damaged; restore it") from error
        return super().saved(folder, info, words, width)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.words.glove is not None:
            glove = {"format": 1, "width": self.words.glove.shape[1], "words": list(self._glove_rows)}
            write_json(folder / _GLOVE_FILE, glove)

    def training_batch(self, examples: Sequence[tuple[CorefInput, Labels | None]]) -> Batch:
        texts = [_texts(one) for one, _ in examples]
        distinct = list(dict.fromkeys(text for own in texts for text in own))
        starts = dict(zip(distinct, accumulate(map(len, distinct), initial=0), strict=False))
        documents = [
            self._document(one, labels, [starts[text] + place for text in own for place in range(len(text))])
            for (one, labels), own in zip(examples, texts, strict=True)
        ]
        return Batch(sentence_batch(self.batcher, self._glove_rows, distinct), documents)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        scored = list(zip(batch.documents, self._score(batch), strict=True))
        losses = {"antecedent": torch.stack([_antecedent_loss(*one) for one in scored]).sum()}
        if weight := self.info.settings.mention_loss_weight:
            losses["mention"] = weight * torch.stack([_mention_loss(*one) for one in scored]).sum()
        return {name: loss / _LOSS_SCALE for name, loss in losses.items()}

    @torch.inference_mode()
    def decode(self, inputs: Sequence[CorefInput], align: bool = False) -> list[Decoded]:
        batch = to_device(self.training_batch([(one, None) for one in inputs]), self.device)
        return [
            self._decoded(one, document, found, align)
            for one, document, found in zip(inputs, batch.documents, self._score(batch), strict=True)
        ]

    def _score(self, batch: Batch) -> list[Scored]:
        contextual, static = self.words(self.encoder, batch.sentences)
        return [self._score_one(one, contextual[one.words], static[one.words]) for one in batch.documents]

    def _score_one(self, document: Document, contextual: Tensor, static: Tensor) -> Scored:
        present = torch.ones(1, len(static), dtype=torch.bool, device=static.device)
        states = WordStates(contextual[None], static[None], present, present)
        spans, pool = torch.cat([document.pool, document.spans])[None], len(document.pool)
        hidden = self.spans.projected(self.mention_scorer[0], states, spans)
        mention_scores = self.mention_scorer[1:](hidden)[0, :, 0].float()
        kept = top_spans(document.spans, mention_scores[pool:], int(_SPANS_PER_WORD * len(document.speakers)))
        rows = torch.cat([torch.arange(pool, device=kept.device), pool + kept])
        speakers = document.speakers[document.spans[kept, 0]]
        weight, visual, alignment = self.info.settings.visual_weight, mention_scores.new_zeros(()), None
        candidates = self.spans(states, spans[:, rows])
        if weight and len(kept):
            objects = self.spans(states, document.objects[None])
            labelled = present[:, : len(document.objects)]
            aligned = self.visual.alignment(candidates, objects, labelled)
            visual, alignment = self.visual(aligned, len(kept))[0].float(), aligned[0, pool:]
        in_links = mention_scores[rows]
        if self.info.settings.mention_loss_weight:
            # That loss drives a pronoun's score ever higher, which says nothing about its links.
            in_links = functional.logsigmoid(in_links)
        scores, allowed = self.contextual(candidates.vectors[0], in_links, speakers, document.picture, visual)
        scores = functional.pad(scores.float().masked_fill(~allowed, _IMPOSSIBLE), (1, 0))
        return Scored(kept, scores, alignment, mention_scores[pool:])

    def _document(self, one: CorefInput, labels: Labels | None, words: list[int]) -> Document:
        settings = self.info.settings
        spans = sorted([*one.spans(settings.max_phrase_words), *((word, word) for word in one.pronouns)])
        phrases = [*(phrase.words for phrase in one.pool), NULL_OBJECT, *one.objects]
        ends = accumulate(map(len, phrases), initial=len(one.words))
        placed = torch.tensor(
            [(start, start + len(text) - 1) for start, text in zip(ends, phrases, strict=False)]
        )
        cluster_of: dict[Span | None, int] = {
            span: number
            for number, members in enumerate(labels.clusters if labels else [], 1)
            for span in members
        }
        places = [phrase.span for phrase in one.pool]
        places += [(first + one.offset, last + one.offset) for first, last in spans]
        picture = torch.zeros(self.info.picture_width or 0)
        if self.info.picture_width and one.picture_vector is not None:
            picture = torch.tensor(one.picture_vector).float()
        return Document(
            torch.tensor(words),
            torch.tensor(spans, dtype=torch.long).view(-1, 2),
            pool=placed[: len(one.pool)],
            objects=placed[len(one.pool) :],
            speakers=padded([one.speaker_of], 0)[0],
            picture=picture,
            clusters=padded([[cluster_of.get(place, 0) for place in places]], 0)[0],
            is_mention=padded([_mention_targets(one, labels, spans) if labels else []], IGNORED)[0],
        )

    def _decoded(self, one: CorefInput, document: Document, found: Scored, align: bool) -> Decoded:
        """A pronoun that was pruned comes back as a mention with no antecedent."""
        kept: list[Span] = [(first, last) for first, last in document.spans[found.kept].tolist()]
        mentions, pool = sorted({*kept, *((word, word) for word in one.pronouns)}), len(one.pool)
        rows = np.array([mentions.index(span) for span in kept], np.int64)
        chances = np.zeros((len(mentions), 1 + pool + len(mentions)), np.float32)
        chances[np.ix_(rows, [*range(1 + pool), *(1 + pool + rows)])] = found.scores.softmax(1).cpu().numpy()
        same = same_entity(torch.from_numpy(chances[None, :, 1:]))[0].numpy()
        alignment = None
        if align:
            alignment = np.eye(1, 1 + len(one.objects), dtype=np.float32).repeat(len(mentions), 0)
            if found.alignment is not None:
                alignment[rows] = found.alignment.float().cpu().numpy()
        return Decoded(mentions, same, decide_groups(self.info.settings, chances, same), None, alignment)


def _antecedent_loss(document: Document, found: Scored) -> Tensor:
    """Equation 1, which is the paper's only loss."""
    in_pool, in_dialog = document.clusters.split([len(document.pool), len(document.spans)])
    own = in_dialog[found.kept]
    right = (own[:, None] == torch.cat([in_pool, own])) & (own[:, None] > 0)
    right &= found.scores[:, 1:] > _IMPOSSIBLE / 2
    right = torch.cat([~right.any(1, keepdim=True), right], dim=1)
    return -found.scores.log_softmax(1).masked_fill(~right, _IMPOSSIBLE).logsumexp(1).sum()


def _mention_loss(document: Document, found: Scored) -> Tensor:
    """Equation 1 teaches nothing about a span that was pruned, but this loss reaches every span."""
    return functional.binary_cross_entropy_with_logits(
        found.mention_scores,
        (document.is_mention == 1).float(),
        weight=(document.is_mention != IGNORED).float(),
        reduction="sum",
    )


def _mention_targets(one: CorefInput, labels: Labels, spans: list[Span]) -> NDArray[np.int64]:
    bounds = np.array(spans, np.int64).reshape(-1, 2)
    is_pronoun = (bounds[:, 0] == bounds[:, 1]) & np.isin(bounds[:, 0], one.pronouns)
    return np.where(is_pronoun, 1, phrase_targets(one, labels, bounds))


def _texts(one: CorefInput) -> list[tuple[str, ...]]:
    """The texts that are encoded separately: each sentence, pool phrase and object name."""
    sentences = groupby(zip(one.sentence_of, one.words, strict=True), lambda pair: pair[0])
    return [
        *(tuple(word for _, word in pairs) for _, pairs in sentences),
        *(phrase.words for phrase in one.pool),
        NULL_OBJECT,
        *one.objects,
    ]
