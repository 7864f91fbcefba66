"""Figures 3 to 5 of Li and Moens: what the ranker's attention says of coreference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import comb
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viscoref._formats.records import CorefDialog, Dialog, string_id
from viscoref._formats.strings import FreshStrings
from viscoref._text.analysis import Analyser
from viscoref._text.pronouns import PRONOUNS
from viscoref._text.tags import TAGS
from viscoref.models.dialog.attention import AttentionMap, attention_map
from viscoref.models.dialog.network import DialogTransformer
from viscoref.models.dialog.utterances import PieceCache, Pieces
from viscoref.pipelines.ranker_inputs import RankerInputs

_TOP = (5, 10, 20)
_REGIONS_SHOWN = 3
_NOUN = TAGS.index("NN")

Points = list[dict[str, float]]


def attention_shares(ranker: RankerInputs, dialogs: Sequence[Dialog]) -> tuple[Points, dict[str, float]]:
    """Figure 3, in percent: from a question to each earlier utterance, and from a pronoun to one piece."""
    by_distance, by_kind = defaultdict(list), defaultdict(list)
    for _, found in _maps(ranker, dialogs):
        words = _is_word(ranker.model, found)
        for question in range(1, found.sentences.max() + 1, 2):
            if (asking := words & (found.sentences == question)).any():
                shares = np.bincount(found.sentences, found.to_pieces[asking].mean(0) * words)
                for earlier in range(1, question):  # the caption is long, and no part of the history
                    by_distance[question - earlier].append(shares[earlier])
        for pronoun in _pronouns(ranker.model, found):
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
    for dialog in dialogs:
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
    for dialog, found in _maps(ranker, dialogs):
        pronoun = next(
            (place for place in _pronouns(ranker.model, found) if found.sentences[place] > 2), None
        )
        if pronoun is None:
            continue
        shown = _is_word(ranker.model, found) & (found.sentences <= found.sentences[pronoun])
        names, picture = ranker.model.tokenizer.convert_ids_to_tokens(found.pieces), ranker.picture(dialog)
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


def _maps(ranker: RankerInputs, dialogs: Sequence[Dialog]) -> Iterator[tuple[Dialog, AttentionMap]]:
    for dialog in dialogs:
        if utterances := _first_rounds(ranker.model, ranker.cache, [dialog.caption, *dialog.turns]):
            yield dialog, attention_map(ranker.model, utterances, ranker.picture(dialog))


def _first_rounds(model: DialogTransformer, cache: PieceCache, texts: Sequence[str]) -> list[Pieces]:
    """The caption and as many whole rounds as fit, or nothing if none does."""
    caption, *turns = cache.pieces([string_id(text) for text in texts])
    utterances = [cache.opened(caption), *turns]
    ends = accumulate(pieces.shape[1] for pieces in utterances)
    rounds = (sum(end <= model.info.settings.max_positions for end in ends) - 1) // 2
    return utterances[: 1 + 2 * rounds] if rounds > 0 else []


def _labelled_pronouns(
    ranker: RankerInputs, dialog: CorefDialog, analyser: Analyser
) -> Iterator[tuple[NDArray[np.float32], NDArray[np.bool_]]]:
    """For each, its attention to the other pieces so far, and which of them are an antecedent's."""
    model, numbered, start = ranker.model, [], 0
    for sentence in dialog.sentences:
        # VisPro ends each sentence with a mark, which the ranker's text lacks.
        numbered.append(range(start, start + len(sentence) - (sentence[-1:] in (["?"], ["."]))))
        start += len(sentence)
    texts = [" ".join(dialog.words[word] for word in words).lower() for words in numbered]
    cache = PieceCache(model.tokenizer, FreshStrings({string_id(text): text for text in texts}, analyser))
    if not (utterances := _first_rounds(model, cache, texts)):
        return
    found = attention_map(model, utterances, ranker.picture(dialog))
    kept = [word for words in numbered[: len(utterances)] for word in words]
    sizes = [
        len(model.tokenizer.tokenize(dialog.words[word].lower(), split_special_tokens=True)) for word in kept
    ]
    words, word_of = _is_word(model, found), np.full(len(found.pieces), -1)
    word_of[words] = np.repeat(kept, sizes)
    for pronoun in dialog.pronouns or []:
        for place in np.flatnonzero(word_of == pronoun.word)[:1]:
            others = _candidates(found, words, place)
            antecedents = [word for first, last in pronoun.antecedents for word in range(first, last + 1)]
            if (is_antecedent := np.isin(word_of[others], antecedents)).any():
                yield found.to_pieces[place, others], is_antecedent


def _is_word(model: DialogTransformer, found: AttentionMap) -> NDArray[np.bool_]:
    return ~np.isin(found.pieces, [model.tokenizer.cls_token_id, model.tokenizer.sep_token_id])


def _pronouns(model: DialogTransformer, found: AttentionMap) -> list[int]:
    """Whole words of the questions and answers."""
    names = [*model.tokenizer.convert_ids_to_tokens(found.pieces), ""]
    return [
        place
        for place in np.flatnonzero(found.sentences).tolist()
        if names[place] in PRONOUNS and not names[place + 1].startswith("##")
    ]


def _candidates(found: AttentionMap, words: NDArray[np.bool_], pronoun: int) -> NDArray[np.bool_]:
    """Up to the end of its utterance: all that the shared form sees, and so the same for both."""
    others: NDArray[np.bool_] = (
        words & (found.sentences <= found.sentences[pronoun]) & (np.arange(len(words)) != pronoun)
    )
    return others
