"""Figures 3 to 5 of Li and Moens: what the ranker's attention says of coreference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import comb
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viscoref._core.formats.records import CorefDialog, Dialog, string_id
from viscoref._core.formats.strings import FreshStrings
from viscoref._core.text.analysis import Analyser, Span
from viscoref._core.text.pronouns import find_pronouns
from viscoref._core.text.tags import TAGS
from viscoref.models.dialog.interface import AttentionMap, RankerNetwork, ShowsAttention
from viscoref.models.dialog.utterances import PieceCache, pieces_with_places
from viscoref.pipelines.data.ranker_inputs import RankerInputs

_TOP = (5, 10, 20)
_REGIONS_SHOWN = 3
_NOUN = TAGS.index("NN")

Points = list[dict[str, float]]


def attention_shares(ranker: RankerInputs, dialogs: Sequence[Dialog]) -> tuple[Points, dict[str, float]]:
    """Figure 3, in percent: from a question to each earlier utterance, and from a pronoun to one piece."""
    by_distance, by_kind = defaultdict(list), defaultdict(list)
    for _, found, pronouns in _maps(ranker, dialogs):
        words = _is_word(ranker.model, found)
        for question in range(1, found.sentences.max() + 1, 2):
            if (asking := words & (found.sentences == question)).any():
                shares = np.bincount(found.sentences, found.to_pieces[asking].mean(0) * words)
                for earlier in range(1, question):  # the caption is long, and no part of the history
                    by_distance[question - earlier].append(shares[earlier])
        for pronoun in pronouns:
            others = _candidates(found, words, pronoun)
            for kind, chosen in (("noun", found.tags == _NOUN), ("other", found.tags != _NOUN)):
                if (others & chosen).any():
                    by_kind[kind].append(found.to_pieces[pronoun, others & chosen].mean())
    return (
        [{"distance": far, "attention": 100 * fmean(shares)} for far, shares in sorted(by_distance.items())],
        {kind: 100 * fmean(shares) for kind, shares in by_kind.items()},
    )


def antecedent_recall(ranker: RankerInputs, dialogs: Sequence[CorefDialog], analyser: Analyser) -> Points:
    """Figure 4: how often a piece of a true antecedent is among the k that a pronoun attends to most."""
    hits, chances = defaultdict(list), defaultdict(list)
    # The ranker reads a caption and rounds, which a chat doesn't have.
    for dialog in (one for one in dialogs if one.source != "chat"):
        for weights, is_antecedent in _labelled_pronouns(ranker, dialog, analyser):
            order, count = np.argsort(-weights, kind="stable"), len(weights)
            for k in _TOP:
                hits[k].append(is_antecedent[order[:k]].any())
                drawn = min(k, count)
                chances[k].append(1 - comb(count - int(is_antecedent.sum()), drawn) / comb(count, drawn))
    return [
        {"k": k, "recall": 100 * fmean(hits[k]), "chance": 100 * fmean(chances[k]), "pronouns": len(hits[k])}
        for k in hits
    ]


def attention_example(ranker: RankerInputs, dialogs: Sequence[Dialog]) -> dict[str, Any] | None:
    """Figure 5, for the first pronoun that follows a round, in the first dialog that has one."""
    for dialog, found, pronouns in _maps(ranker, dialogs):
        pronoun = next((place for place in pronouns if found.sentences[place] > 2), None)
        if pronoun is None:
            continue
        shown = _is_word(ranker.model, found) & (found.sentences <= found.sentences[pronoun])
        names = [ranker.model.tokenizer.decode([piece]).strip() for piece in found.pieces]
        picture = ranker.picture(dialog)
        regions = found.to_regions[pronoun, 1:]
        return {
            "picture": dialog.picture,
            "pieces": [
                {
                    "text": names[place],
                    "sentence": int(found.sentences[place]),
                    "attention": 100 * float(found.to_pieces[pronoun, place]),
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
    return None


def _maps(
    ranker: RankerInputs, dialogs: Sequence[Dialog]
) -> Iterator[tuple[Dialog, AttentionMap, list[int]]]:
    """Each dialog's map, and which of its pieces are the pronouns of its questions and answers."""
    for dialog in dialogs:
        texts = [dialog.caption, *dialog.turns]
        if found := _map_of_first_rounds(ranker, ranker.cache, texts, dialog):
            pronouns = [
                piece
                for piece, (sentence, place) in _places(ranker.model, found, texts).items()
                if sentence and place in find_pronouns(texts[sentence])
            ]
            yield dialog, found, pronouns


def _map_of_first_rounds(
    ranker: RankerInputs, cache: PieceCache, texts: Sequence[str], dialog: Dialog | CorefDialog
) -> AttentionMap | None:
    """The map of the caption and as many whole rounds as fit, or None if no round does."""
    model = ranker.model
    assert isinstance(model, ShowsAttention)
    caption, *turns = cache.pieces([string_id(text) for text in texts])
    utterances = [cache.with_cls(caption), *turns]
    ends = accumulate(pieces.shape[1] for pieces in utterances)
    rounds = (sum(end <= model.info.settings.max_positions for end in ends) - 1) // 2
    return model.attention_map(utterances[: 1 + 2 * rounds], ranker.picture(dialog)) if rounds > 0 else None


def _labelled_pronouns(
    ranker: RankerInputs, dialog: CorefDialog, analyser: Analyser
) -> Iterator[tuple[NDArray[np.float32], NDArray[np.bool_]]]:
    """For each, its attention to the other pieces so far, and which of them are an antecedent's."""
    model, texts, word_at, start = ranker.model, [], [], 0
    for sentence in dialog.sentences:
        # VisPro ends each sentence with a mark, which the ranker's text lacks.
        kept = [word.lower() for word in (sentence[:-1] if sentence[-1:] in (["?"], ["."]) else sentence)]
        texts.append(" ".join(kept))
        word_at.append([start + index for index, word in enumerate(kept) for _ in f"{word} "])
        start += len(sentence)
    cache = PieceCache(model.tokenizer, FreshStrings({string_id(text): text for text in texts}, analyser))
    if not (found := _map_of_first_rounds(ranker, cache, texts, dialog)):
        return
    words, word_of = _is_word(model, found), np.full(len(found.pieces), -1)
    for piece, (number, (character, _)) in _places(model, found, texts).items():
        word_of[piece] = word_at[number][character]
    for pronoun in dialog.pronouns or []:
        for place in np.flatnonzero(word_of == pronoun.word)[:1]:
            others = _candidates(found, words, place)
            antecedents = [word for first, last in pronoun.antecedents for word in range(first, last + 1)]
            if (is_antecedent := np.isin(word_of[others], antecedents)).any():
                yield found.to_pieces[place, others], is_antecedent


def _is_word(model: RankerNetwork, found: AttentionMap) -> NDArray[np.bool_]:
    return ~np.isin(found.pieces, [model.tokenizer.cls_token_id, model.tokenizer.sep_token_id])


def _places(model: RankerNetwork, found: AttentionMap, texts: list[str]) -> dict[int, tuple[int, Span]]:
    """For each piece of a word, the number of its text and its slice of that text."""
    encoded = pieces_with_places(model.tokenizer, texts[: found.sentences.max() + 1])
    places = [(number, place) for number, (_, own) in enumerate(encoded) for place in own]
    return dict(zip(np.flatnonzero(_is_word(model, found)).tolist(), places, strict=True))


def _candidates(found: AttentionMap, words: NDArray[np.bool_], pronoun: int) -> NDArray[np.bool_]:
    """Up to the end of its utterance: all that the shared form sees, and so the same for both."""
    others: NDArray[np.bool_] = (
        words & (found.sentences <= found.sentences[pronoun]) & (np.arange(len(words)) != pronoun)
    )
    return others
