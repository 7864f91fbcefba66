"""Figures 3 to 5 of Li and Moens: what the ranker's attention says of coreference."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import comb
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from viscoref.core.ranker_settings import TransformerSettings
from viscoref.corpora.records import CorefDialog, Dialog, string_id
from viscoref.english.analysis import Analyser, Analysis, Span, tags_of
from viscoref.english.pronouns import find_pronouns
from viscoref.english.tags import TAGS
from viscoref.models.dialog.interface import AttentionMap, RankerNetwork, ShowsAttention
from viscoref.models.dialog.utterances import SubwordCache, subwords_with_places
from viscoref.pipelines.data.ranker_inputs import RankerInputs

_TOP = (5, 10, 20)
_REGIONS_SHOWN = 3
_NOUN = TAGS.index("NN")

Key = TypeVar("Key")
Points = list[dict[str, float]]


class DialogAttention(NamedTuple):
    by_distance: list[tuple[int, float]]  # from each question to each utterance that many before it
    by_kind: list[tuple[str, float]]  # from each pronoun to one subword of a noun, or of another word
    example: dict[str, Any] | None  # Figure 5, for the first pronoun that follows a round


class PronounRank(NamedTuple):
    rank: int  # from 1: of its most attended subword of a true antecedent
    antecedent_subwords: int
    subwords: int


class AnalysedSentences(NamedTuple):
    """A resolver's dialog as the ranker would read it."""

    texts: list[str]
    analyses: list[Analysis]
    word_at: list[list[int]]  # for each character of each text, its word in the dialog

    def lookup(self, ids: Sequence[int]) -> list[tuple[str, Analysis]]:
        known = {string_id(pair[0]): pair for pair in zip(self.texts, self.analyses, strict=True)}
        return [known[string] for string in ids]


def dialog_attention(ranker: RankerInputs, dialog: Dialog) -> DialogAttention:
    texts = [dialog.caption, *dialog.turns]
    if not (found := _map_of_first_rounds(ranker, ranker.cache, texts, dialog)):
        return DialogAttention([], [], None)
    pronouns = [
        subword
        for subword, (sentence, place) in _places(ranker.model, found, texts).items()
        if sentence and place in find_pronouns(texts[sentence])
    ]
    words, by_distance, by_kind = _is_word(ranker.model, found), [], []
    for question in range(1, found.sentences.max() + 1, 2):
        if (asking := words & (found.sentences == question)).any():
            shares = np.bincount(found.sentences, found.to_subwords[asking].mean(0) * words)
            # The caption is long, and no part of the history.
            by_distance += [(question - earlier, float(shares[earlier])) for earlier in range(1, question)]
    for pronoun in pronouns:
        others = _candidates(found, words, pronoun)
        for kind, chosen in (("noun", found.tags == _NOUN), ("other", found.tags != _NOUN)):
            if (others & chosen).any():
                by_kind.append((kind, float(found.to_subwords[pronoun, others & chosen].mean())))
    shown = next((place for place in pronouns if found.sentences[place] > 2), None)
    return DialogAttention(
        by_distance, by_kind, None if shown is None else _example(ranker, dialog, found, shown)
    )


def attention_shares(dialogs: Sequence[DialogAttention]) -> tuple[Points, dict[str, float]]:
    """Figure 3, in percent: from a question to each earlier utterance, and from a pronoun to one subword."""
    by_distance = _mean_percentages(pair for one in dialogs for pair in one.by_distance)
    return (
        [{"distance": far, "attention": share} for far, share in sorted(by_distance.items())],
        _mean_percentages(pair for one in dialogs for pair in one.by_kind),
    )


def _mean_percentages(shares: Iterable[tuple[Key, float]]) -> dict[Key, float]:
    grouped = defaultdict(list)
    for key, share in shares:
        grouped[key].append(share)
    return {key: 100 * fmean(own) for key, own in grouped.items()}


def antecedent_recall(pronouns: Sequence[PronounRank]) -> Points:
    """Figure 4: how often a subword of a true antecedent is among the k that a pronoun attends to most."""

    def chance(one: PronounRank, k: int) -> float:
        drawn = min(k, one.subwords)
        return 1 - comb(one.subwords - one.antecedent_subwords, drawn) / comb(one.subwords, drawn)

    return [
        {
            "k": k,
            "recall": 100 * fmean(one.rank <= k for one in pronouns),
            "chance": 100 * fmean(chance(one, k) for one in pronouns),
            "pronouns": len(pronouns),
        }
        for k in _TOP
        if pronouns
    ]


def _example(ranker: RankerInputs, dialog: Dialog, found: AttentionMap, pronoun: int) -> dict[str, Any]:
    shown = _is_word(ranker.model, found) & (found.sentences <= found.sentences[pronoun])
    picture, regions = ranker.picture(dialog), found.to_regions[pronoun, 1:]
    return {
        "picture": dialog.picture,
        "pieces": [
            {
                "text": ranker.model.tokenizer.decode([found.subwords[place]]).strip(),
                "sentence": int(found.sentences[place]),
                "attention": 100 * float(found.to_subwords[pronoun, place]),
                "is_the_pronoun": place == pronoun,
            }
            for place in np.flatnonzero(shown).tolist()
        ],
        "regions": [
            {"box": picture.boxes[region].tolist(), "attention": 100 * float(regions[region])}
            for region in np.argsort(-regions)[:_REGIONS_SHOWN]
            if picture
        ],
    }


def _map_of_first_rounds(
    ranker: RankerInputs, cache: SubwordCache, texts: Sequence[str], dialog: Dialog | CorefDialog
) -> AttentionMap | None:
    """The map of the caption and as many whole rounds as fit, or None if no round does."""
    model = ranker.model
    assert isinstance(model, ShowsAttention) and isinstance(model.info.settings, TransformerSettings)
    caption, *turns = cache.subwords([string_id(text) for text in texts])
    utterances = [cache.with_cls(caption), *turns]
    ends = accumulate(subwords.shape[1] for subwords in utterances)
    rounds = (sum(end <= model.info.settings.max_positions for end in ends) - 1) // 2
    return model.attention_map(utterances[: 1 + 2 * rounds], ranker.picture(dialog)) if rounds > 0 else None


def analysed_sentences(dialog: CorefDialog, analyser: Analyser) -> AnalysedSentences:
    texts, word_at, start = [], [], 0
    for sentence in dialog.sentences:
        # VisPro ends each sentence with a mark, which the ranker's text lacks.
        kept = [word.lower() for word in (sentence[:-1] if sentence[-1:] in (["?"], ["."]) else sentence)]
        texts.append(" ".join(kept))
        word_at.append([start + index for index, word in enumerate(kept) for _ in f"{word} "])
        start += len(sentence)
    # The ranker reads no phrases, and parsing them takes most of Stanza's time.
    return AnalysedSentences(texts, tags_of(texts, analyser), word_at)


def antecedent_ranks(
    ranker: RankerInputs, dialog: CorefDialog, sentences: AnalysedSentences
) -> list[PronounRank]:
    """One for each labelled pronoun that has a true antecedent among the subwords that it sees."""
    model, ranks = ranker.model, []
    found = _map_of_first_rounds(ranker, SubwordCache(model.tokenizer, sentences), sentences.texts, dialog)
    if not found:
        return []
    words, word_of = _is_word(model, found), np.full(len(found.subwords), -1)
    for subword, (number, (character, _)) in _places(model, found, sentences.texts).items():
        word_of[subword] = sentences.word_at[number][character]
    for pronoun in dialog.pronouns or []:
        for place in np.flatnonzero(word_of == pronoun.word)[:1]:
            others = _candidates(found, words, place)
            antecedents = [word for first, last in pronoun.antecedents for word in range(first, last + 1)]
            order = np.argsort(-found.to_subwords[place, others], kind="stable")
            if len(places := np.flatnonzero(np.isin(word_of[others][order], antecedents))):
                ranks.append(PronounRank(int(places[0]) + 1, len(places), len(order)))
    return ranks


def _is_word(model: RankerNetwork, found: AttentionMap) -> NDArray[np.bool_]:
    return ~np.isin(found.subwords, [model.tokenizer.cls_token_id, model.tokenizer.sep_token_id])


def _places(model: RankerNetwork, found: AttentionMap, texts: list[str]) -> dict[int, tuple[int, Span]]:
    """For each subword of a word, the number of its text and its slice of that text."""
    encoded = subwords_with_places(model.tokenizer, texts[: found.sentences.max() + 1])
    places = [(number, place) for number, (_, own) in enumerate(encoded) for place in own]
    return dict(zip(np.flatnonzero(_is_word(model, found)).tolist(), places, strict=True))


def _candidates(found: AttentionMap, words: NDArray[np.bool_], pronoun: int) -> NDArray[np.bool_]:
    """Up to the end of its utterance: all that the shared form sees, and so the same for both."""
    others: NDArray[np.bool_] = (
        words & (found.sentences <= found.sentences[pronoun]) & (np.arange(len(words)) != pronoun)
    )
    return others
