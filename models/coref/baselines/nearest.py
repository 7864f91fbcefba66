"""Baselines that link each pronoun to the nearest earlier phrase, or the nearest that agrees with it."""

from itertools import accumulate

from viscoref.core.settings import CorefProtocol
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.english.agreement import agrees
from viscoref.english.analysis import Span
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.english.pronouns import PRONOUNS
from viscoref.models.coref.inputs import lower
from viscoref.models.coref.predictions import ordered_for_scoring


def nearest_phrase(
    dialog: CorefDialog, protocol: CorefProtocol, analyser: LexiconAnalyser, agreeing: bool = False
) -> CorefPrediction:
    """Link each pronoun to the nearest noun phrase before it.

    The `pool` protocol hides which phrases come from the caption, so under it none of those is used.
    """
    starts = [0, *accumulate(map(len, dialog.sentences))]
    phrases = [
        (starts[number] + first, starts[number] + last)
        for number in range(protocol == "pool", len(dialog.sentences))
        for first, last in analyser.phrases_of(dialog.sentences[number])
    ]
    clusters: dict[Span, list[Span]] = {}
    types, words = [], lower(dialog.words)
    for word in range(starts[1], len(dialog.words)):
        if words[word] in PRONOUNS:
            nearest = max(
                (
                    (first, last)
                    for first, last in phrases
                    if last < word and (not agreeing or agrees(words[word], words[first : last + 1]))
                ),
                default=None,
            )
            if nearest:
                clusters.setdefault(nearest, [nearest]).append((word, word))
            types.append((word, int(PronounType.LISTED if nearest else PronounType.NON_REFERENTIAL)))
    return CorefPrediction(
        doc_key=dialog.key,
        predicted_clusters=ordered_for_scoring(list(clusters.values()), {word for word, _ in types}),
        pronoun_types=types,
    )
