"""Tensors for the resolver. A dialog's candidates are its pool's phrases, then its own mentions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from viscoref.core.errors import SettingsError
from viscoref.core.model_info import CorefInfo
from viscoref.core.resolver_settings import SpanModelSettings
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS
from viscoref.models.base import padded
from viscoref.models.coref.inputs import CorefInput, Words

NULL_OBJECT = ("null",)
LEXICAL_FEATURES = 6
_WORDS_IN_BATCH = 1500
_MAX_PIECES = 512
_MAX_PIECES_IN_WORD = 8
FUNCTION_WORDS = {
    *PRONOUNS,
    *("a", "an", "the", "this", "that", "these", "those", "some", "any", "no"),
    *("of", "and", "or", "'s", ".", ",", "?"),
}


class Texts(NamedTuple):
    pieces: Tensor  # [rows, pieces]
    attended: Tensor  # [rows, pieces]
    word_starts: Tensor  # [texts, words]: each word's first piece in the flattened rows; -1 pads
    is_content: Tensor  # [texts, words]
    numbers: Tensor  # [texts, words]: ids in the caption guesser's vocabulary; 0 for unknown words


class InputBatch(NamedTuple):
    dialogs: Texts
    phrases: Texts  # the batch's distinct pool phrases and object names, one per text; "null" is first
    pool: Tensor  # [dialogs, pool]: indices of phrases; -1 pads
    objects: Tensor  # [dialogs, objects]: the same, each row beginning with "null"
    spans: Tensor  # [dialogs, spans, 2]; -1 pads
    classes: Tensor  # [dialogs, objects]: the objects' COCO ids; 0 pads


class MentionBatch(NamedTuple):
    spans: Tensor  # [dialogs, mentions, 2], in order; -1 pads
    sentences: Tensor  # [dialogs, mentions]
    speakers: Tensor  # [dialogs, mentions]
    lexical: Tensor  # [dialogs, mentions, candidates, features]


class Batcher:
    def __init__(self, tokenizer: Any, max_pieces: int, max_phrase_words: int, words: Sequence[str]) -> None:
        self._tokenizer, self.max_pieces, self._max_phrase_words = tokenizer, max_pieces, max_phrase_words
        self._pieces: dict[str, list[int]] = {}
        self._numbers = word_numbers(words)

    @classmethod
    def for_encoder(cls, tokenizer: Any, config: Any, info: CorefInfo[SpanModelSettings]) -> Self:
        settings = info.settings
        if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id):
            raise SettingsError(
                f"params.yaml: {settings.encoder} is not a BERT-like text encoder; choose one that is"
            )
        max_pieces = min(config.max_position_embeddings - 2, _MAX_PIECES)
        return cls(tokenizer, max_pieces, settings.max_phrase_words, info.guessed_words)

    def inputs(self, inputs: Sequence[CorefInput]) -> InputBatch:
        pools = [[phrase.words for phrase in one.pool] for one in inputs]
        objects = [[NULL_OBJECT, *one.objects] for one in inputs]
        distinct = dict.fromkeys(phrase for group in (*objects, *pools) for phrase in group)
        number = {phrase: index for index, phrase in enumerate(distinct)}
        return InputBatch(
            dialogs=self.texts([one.words for one in inputs]),
            phrases=self.texts(list(distinct)),
            pool=padded([[number[phrase] for phrase in pool] for pool in pools], -1),
            objects=padded([[number[name] for name in names] for names in objects], -1),
            spans=_span_tensor([one.spans(self._max_phrase_words) for one in inputs]),
            classes=padded([[0, *one.classes] for one in inputs], 0),
        )

    def texts(self, texts: Sequence[Sequence[str]]) -> Texts:
        """Tokenise the texts. One that is too long for the encoder continues in further rows."""
        self._tokenise_new_words([word for text in texts for word in text])
        rows: list[list[int]] = []
        places = []
        for text in texts:
            rows.append([self._tokenizer.cls_token_id])
            for word in text:
                if len(rows[-1]) + len(self._pieces[word]) >= self.max_pieces:
                    rows.append([self._tokenizer.cls_token_id])
                places.append((len(rows) - 1, len(rows[-1])))
                rows[-1] += self._pieces[word]
        rows = [[*row, self._tokenizer.sep_token_id] for row in rows]
        length = max(map(len, rows))
        starts = iter(row * length + column for row, column in places)
        return Texts(
            pieces=padded(rows, self._tokenizer.pad_token_id),
            attended=padded([[1] * len(row) for row in rows], 0),
            word_starts=padded([[next(starts) for _ in text] for text in texts], -1),
            is_content=padded([[word not in FUNCTION_WORDS for word in text] for text in texts], False, bool),
            numbers=padded([[self._numbers.get(word, 0) for word in text] for text in texts], 0),
        )

    def _tokenise_new_words(self, words: list[str]) -> None:
        if new := sorted(set(words) - self._pieces.keys()):
            # The space is for byte-pair tokenizers, to which it marks the start of a word.
            encoded = self._tokenizer([f" {word}" for word in new], add_special_tokens=False)["input_ids"]
            for word, pieces in zip(new, encoded, strict=True):
                self._pieces[word] = pieces[:_MAX_PIECES_IN_WORD] or [self._tokenizer.unk_token_id]


def batches_by_length(words: Mapping[int, int]) -> Iterator[list[int]]:
    """Group the keys of `words`, which has each dialog's word count, into batches with little padding."""
    group: list[int] = []
    for key in sorted(words, key=words.__getitem__):
        if group and (len(group) + 1) * words[key] > _WORDS_IN_BATCH:
            yield group
            group = []
        group.append(key)
    if group:
        yield group


def word_numbers(words: Sequence[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate(words, 1)}


def mention_batch(inputs: Sequence[CorefInput], mentions: Sequence[list[Span]]) -> MentionBatch:
    pairs = list(zip(inputs, mentions, strict=True))
    pool_width = max(len(one.pool) for one in inputs)
    return MentionBatch(
        spans=_span_tensor(mentions),
        # A dialog with no mention has one of padding, as in `spans`.
        sentences=padded([[one.sentence_of[first] for first, _ in spans] or [0] for one, spans in pairs], 0),
        speakers=padded([[one.speaker_of[first] for first, _ in spans] or [0] for one, spans in pairs], 0),
        lexical=padded([_lexical(one, spans, pool_width) for one, spans in pairs], 0, np.float32),
    )


def _span_tensor(span_lists: Sequence[list[Span]]) -> Tensor:
    return padded([spans or [(-1, -1)] for spans in span_lists], -1)


def _lexical(one: CorefInput, spans: list[Span], pool_width: int) -> NDArray[np.float32]:
    """String-match features for each mention and candidate. The data is too small to learn them from."""
    mentions = [_stems(one.words[first : last + 1]) for first, last in spans]
    pool = [_stems(phrase.words) for phrase in one.pool] + [()] * (pool_width - len(one.pool))
    uses, rows_of = Counter(_stems(one.words)), defaultdict(list)
    for row, mention in enumerate(mentions):
        rows_of[mention].append(row)
    features = np.zeros((max(len(spans), 1), pool_width + max(len(spans), 1), LEXICAL_FEATURES), np.float32)
    for column, candidate in enumerate([*pool, *mentions]):
        if not candidate:
            continue
        own_use = column >= pool_width
        elsewhere = [uses[stem] - own_use for stem in candidate]
        features[:, column, :2] = np.log1p(max(elsewhere[-1], 0)), np.mean(np.greater(elsewhere, 0))
        for mention, rows in rows_of.items():
            if shared := set(mention) & set(candidate):
                features[rows, column, 2:] = (
                    mention == candidate,
                    mention[-1] == candidate[-1],
                    mention[-1] in candidate,
                    len(shared) / len({*mention, *candidate}),
                )
    return features


def _stems(words: Sequence[str]) -> Words:
    return tuple(word.removesuffix("s") for word in words if word not in FUNCTION_WORDS)
