"""The word matcher's network: a score from bags of words, and a correction to it from the picture.

The transformer reads each training dialog about once, which is too little to learn what pictures say. This
network is small enough to read them all many times, and the picture encoder already knows the words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from viscoref.corpora.coco import CLASS_IDS, CLASS_SLOTS, CLASSES_BY_NOUN
from viscoref.models.base import feed_forward
from viscoref.models.dialog.matcher_inputs import FIRST_WORD, MAX_WORDS, Pictures, Rounds

_WIDTH = 96
_HIDDEN_WIDTH = 256
_DROPOUT = 0.2
_TEXT_FEATURES = 13
_PICTURE_COMPONENTS = 48
_MAX_COUNT = 6
_WORD_MATCHES = 4


class Reading(NamedTuple):
    """What the text part makes of some rounds."""

    scores: Tensor  # [rounds, options]
    question: Tensor  # [rounds, width]
    options: Tensor  # [rounds, options, width]


class TextScorer(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, _WIDTH, padding_idx=0)
        # The first words say what kind of question or answer it is.
        self.first_words = nn.Embedding(words, _WIDTH, padding_idx=0)
        self.lengths = nn.Embedding(MAX_WORDS + 1, _WIDTH)
        self.importance = nn.Embedding(words, 1, padding_idx=0)
        for table in (self.words, self.first_words, self.lengths, self.importance):
            nn.init.normal_(table.weight[1:], std=0.1)
        self.option = feed_forward([2 * _WIDTH, 2 * _WIDTH, _WIDTH])
        self.question = nn.Sequential(nn.Linear(4 * _WIDTH, _HIDDEN_WIDTH), nn.ReLU())
        self.context = feed_forward(
            [_HIDDEN_WIDTH + 6 * _WIDTH + 2, _HIDDEN_WIDTH, _WIDTH + _TEXT_FEATURES], _DROPOUT
        )
        self.overlap = feed_forward([_TEXT_FEATURES, 24, 1])
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, texts: Tensor, rounds: Rounds) -> Reading:
        asked, caption = texts[rounds.questions], texts[rounds.captions]
        earlier_questions, earlier_answers = texts[rounds.earlier_questions], texts[rounds.earlier_answers]
        distinct, places = rounds.options.unique(return_inverse=True)
        words = texts[distinct]
        lead = self.first_words(words[:, 0]) + self.lengths((words > 0).sum(1))
        options = functional.embedding(places, self.option(torch.cat([self._bag(words), lead], 1)))

        question = self.question(
            self.dropout(torch.cat([self._bag(asked), self.first_words(asked[:, :3]).flatten(1)], 1))
        )
        in_caption, in_history = (
            _contains(one, len(self.words.weight)) for one in (caption, earlier_answers)
        )
        importance = self.importance(asked)[..., 0].sigmoid() * (asked > 0)
        said_before = [
            (table.gather(1, asked) * importance).sum(1, keepdim=True) for table in (in_caption, in_history)
        ]
        # An answerer keeps to one style, so the earlier answers' lengths and first words foretell the next.
        style = self.first_words(earlier_answers[..., 0]) + self.lengths((earlier_answers > 0).sum(-1))
        answered = (rounds.earlier_answers > 0)[..., None]
        history = [caption, earlier_questions[:, 0], earlier_answers[:, 0], earlier_answers.flatten(1)]
        bags = [
            *map(self._bag, history),
            (style * answered).sum(1) / answered.sum(1).clamp(min=1),
            style[:, 0],
        ]
        context = torch.cat([self.dropout(torch.cat([question, *bags], 1)), *said_before], 1)
        wanted, weights = self.context(context).split([_WIDTH, _TEXT_FEATURES], 1)

        features = self._overlaps(texts, rounds)
        scores = (options @ wanted[..., None] + features @ weights[..., None] + self.overlap(features))[
            ..., 0
        ]
        return Reading(scores, question, options)

    def _bag(self, words: Tensor) -> Tensor:
        total = functional.embedding_bag(words, self.words.weight, mode="sum", padding_idx=0)
        return total / (words > 0).sum(1, keepdim=True).clamp(min=1).sqrt()

    def _overlaps(self, texts: Tensor, rounds: Rounds) -> Tensor:
        """[rounds, options, features]: what each option repeats of the dialog so far."""
        words, answers = texts[rounds.options], texts[rounds.earlier_answers]
        importance = self.importance.weight[:, 0].sigmoid()
        weights = importance.index_select(0, words.flatten()).view_as(words) * (words > 0)
        seen = [
            _contains(texts[rows], len(importance)).gather(1, words.flatten(1)).view_as(words)
            for rows in (rounds.questions, rounds.captions, rounds.earlier_questions, rounds.earlier_answers)
        ]
        features = [(weights * one).sum(-1) for one in seen]
        features += [one / weights.sum(-1).clamp(min=0.1) for one in features]
        features.append((weights * (1 - torch.stack(seen).amax(0))).sum(-1))
        answered = rounds.earlier_answers[:, None] > 0
        same = (rounds.options[..., None] == rounds.earlier_answers[:, None]) & answered
        same_start = (words[..., :1] == answers[:, None, :, 0]) & answered
        usual_length = (answers > 0).sum((1, 2)) / answered.sum((1, 2)).clamp(min=1)
        length_gap = ((words > 0).sum(-1).log1p() - usual_length.log1p()[:, None]).abs() * answered.any(-1)
        features += [same.sum(-1).log1p(), same[..., 0].float(), same_start.sum(-1).log1p(), length_gap]
        return torch.stack(features, -1)


class PictureScorer(nn.Module):
    """Reads how well the picture, and the region that the question is about, match each word."""

    def __init__(self, words: Sequence[str], embedding_width: int) -> None:
        super().__init__()
        count = FIRST_WORD + len(words)
        # `calibrate` fills these. A word that the picture encoder wasn't asked about has zeros.
        self.word_vectors = nn.Buffer(torch.zeros(count, embedding_width))
        self.centres = nn.Buffer(torch.zeros(2, embedding_width))  # of whole pictures, and of regions
        self.components = nn.Buffer(torch.zeros(embedding_width, _PICTURE_COMPONENTS))
        self.word_classes = nn.Buffer(torch.zeros(count, CLASS_SLOTS))
        for number, word in enumerate(words, FIRST_WORD):
            self.word_classes[number, list(CLASSES_BY_NOUN.get(word, ()))] = 1
        # For each word: how much it counts in a question, in finding its region, and in an option.
        self.importance = nn.Parameter(torch.zeros(count, 3))
        self.focus = nn.Parameter(torch.tensor([1.5, 1.0]))
        self.probes = nn.Parameter(torch.zeros(count, _PICTURE_COMPONENTS))
        evidence = 7 + 2 * (_MAX_COUNT + 1)
        self.evidence = nn.Linear(evidence, _HIDDEN_WIDTH // 2)
        self.question = nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH // 2)
        self.gates = nn.Linear(_HIDDEN_WIDTH, evidence + _WORD_MATCHES)
        self.wanted = nn.Linear(_HIDDEN_WIDTH // 2, _WIDTH, bias=False)
        self.scene = nn.Linear(_PICTURE_COMPONENTS, _HIDDEN_WIDTH // 2, bias=False)
        nn.init.zeros_(self.wanted.weight)
        self.dropout = nn.Dropout(_DROPOUT)

    @torch.no_grad()
    def calibrate(self, word_vectors: Tensor, embeddings: Tensor) -> None:
        """Scale each word's match to unit variance over these training pictures."""
        embeddings, known = embeddings.float(), word_vectors.any(1, keepdim=True)
        self.centres.copy_(torch.stack([embeddings[:, 0].mean(0), embeddings[:, 1:].mean((0, 1))]))
        whole = embeddings[:, 0] - self.centres[0]
        directions = (word_vectors - word_vectors.sum(0) / known.sum().clamp(min=1)) * known
        self.word_vectors.copy_(
            directions / (directions @ whole.T).square().mean(1, keepdim=True).sqrt().clamp(min=1e-3)
        )
        _, sizes, axes = torch.linalg.svd(whole, full_matrices=False)
        count = min(_PICTURE_COMPONENTS, len(whole) // 2, len(sizes))
        self.components[:, :count] = axes[:count].T * len(whole) ** 0.5 / sizes[:count].clamp(min=1e-3)

    def forward(self, texts: Tensor, rounds: Rounds, reading: Reading, pictures: Pictures) -> Tensor:
        """[rounds, options]. `pictures` has a row for each round."""
        asked, offered = texts[rounds.questions], texts[rounds.options]
        whole, regions = (
            pictures.embeddings[:, 0] - self.centres[0],
            pictures.embeddings[:, 1:] - self.centres[1],
        )
        known = self.word_vectors.any(1)
        in_question, in_search = (
            (3 * self.importance[asked, column]).masked_fill(~known[asked], -1e4).softmax(1) * known[asked]
            for column in (0, 1)
        )
        by_region = regions @ self.word_vectors[asked].mT  # [rounds, regions, words]
        fit = (by_region @ in_search[..., None])[..., 0]
        attention = (self.focus[0] * fit + self.focus[1] * pictures.scores.clamp(min=1e-3).log()).softmax(1)
        subject = (attention[:, None] @ regions)[:, 0]
        # [rounds, all words] each: the match with the whole picture, the subject and the detections.
        matches = [whole @ self.word_vectors.T, subject @ self.word_vectors.T]
        detected = pictures.counts @ self.word_classes.T
        matches += [detected.clamp(max=1), (detected == 0) * self.word_classes.amax(1)]

        scene = self.dropout(whole @ self.components)
        per_word = [*(one.gather(1, asked) for one in matches), by_region.amax(1), by_region.mean(1)]
        evidence = [(one * in_question).sum(1, keepdim=True) for one in per_word]
        evidence.append((functional.embedding(asked, self.probes, 0).sum(1) * scene).sum(1, keepdim=True))
        names_class = self.word_classes[asked].amax((1, 2))[:, None]
        evidence.append(_count_levels(detected.gather(1, asked).amax(1)) * names_class)
        evidence.append(_count_levels(pictures.counts[:, CLASS_IDS["person"]]))
        question = self.dropout(reading.question)
        gates, match_weights = self.gates(question).split([self.evidence.in_features, _WORD_MATCHES], 1)
        seen = self.evidence(torch.cat(evidence, 1) * (1 + gates)) + 0.3 * self.scene(scene)
        wanted = self.wanted(seen * self.question(question).sigmoid())

        by_word = sum(weight[:, None] * one for weight, one in zip(match_weights.T, matches, strict=True))
        by_word = by_word * (3 * self.importance[:, 2]).sigmoid()
        matched = by_word.gather(1, offered.flatten(1)).view_as(offered).sum(-1)
        scores: Tensor = (reading.options @ wanted[..., None])[..., 0]
        return scores + matched / known[offered].sum(-1).clamp(min=1).sqrt()


def _contains(words: Tensor, vocabulary: int) -> Tensor:
    """[rounds, vocabulary]: 1 for each known word among a round's."""
    words = words.flatten(1)
    return torch.zeros(len(words), vocabulary).scatter_(1, words, (words >= FIRST_WORD).float())


def _count_levels(counts: Tensor) -> Tensor:
    return functional.one_hot(counts.long().clamp(max=_MAX_COUNT), _MAX_COUNT + 1).float()
