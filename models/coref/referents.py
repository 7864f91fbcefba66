"""What each pronoun of a dialog refers to: its phrases, its object in the picture, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from viscoref.corpora.detokenising import typed, words_at
from viscoref.corpora.records import CorefDialog, PronounType
from viscoref.english.analysis import Span
from viscoref.english.pronouns import PRONOUNS
from viscoref.models.coref.batches import batches_by_length
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.pointer.choosing import Pointer
from viscoref.models.coref.predictions import Decoded, unresolved_type


@dataclass(frozen=True)
class Referent:
    word: int  # the pronoun's index in the dialog
    type: PronounType
    antecedents: list[Span]  # the likeliest first
    object_class: int | None
    confidence: float


def find_referents(model: ResolverNetwork, dialogs: Sequence[CorefDialog]) -> list[list[Referent]]:
    """Return each dialog's referents. The caption is read too, so offsets are over the whole dialog."""
    return [referents for referents, _ in find_referents_and_phrases(model, dialogs, only_with_pronouns=True)]


def find_referents_and_phrases(
    model: ResolverNetwork, dialogs: Sequence[CorefDialog], only_with_pronouns: bool = False
) -> list[tuple[list[Referent], list[Span]]]:
    """Return each dialog's referents, and every phrase that the model finds, referred to or not."""
    if model.pointer:
        threshold = model.info.settings.further_antecedent_threshold
        chosen = [pointer_referents(model.pointer, one, threshold) for one in dialogs]
        return [(own, sorted({span for one in own for span in one.antecedents})) for own in chosen]
    inputs = [build_input(dialog, "caption", [], 0) for dialog in dialogs]
    found: list[tuple[list[Referent], list[Span]]] = [([], []) for _ in dialogs]
    sizes = {row: len(one.words) for row, one in enumerate(inputs) if one.pronouns or not only_with_pronouns}
    for batch in batches_by_length(sizes):
        # If visual_weight is 0, the visual scorer was never trained.
        align = bool(model.info.settings.visual_weight) and any(inputs[row].objects for row in batch)
        for row, decoded in zip(batch, model.decode([inputs[row] for row in batch], align), strict=True):
            pronouns, classes = inputs[row].pronouns, sorted(set(dialogs[row].objects or []))
            found[row] = (
                referents_in(decoded, pronouns, classes, model.info.settings.further_antecedent_threshold),
                [(first, last) for first, last in decoded.mentions if first < last or first not in pronouns],
            )
    return found


def pointer_referents(pointer: Pointer, dialog: CorefDialog, threshold: float = 0.0) -> list[Referent]:
    turns, places = typed(dialog)
    words = [index for index, word in enumerate(dialog.words) if word.lower() in PRONOUNS]
    choices = pointer.choose(turns, [places[word] for word in words], threshold)
    return [
        Referent(
            word, one.type, [words_at(places, phrase) for phrase in one.antecedents], None, one.confidence
        )
        for word, one in zip(words, choices, strict=True)
    ]


def referents_in(
    decoded: Decoded, words: list[int], classes: list[int], threshold: float = 0.0
) -> list[Referent]:
    """Each pronoun keeps the likeliest earlier phrase of its chain, and the others that reach `threshold`."""
    pronouns = [decoded.mentions.index((word, word)) for word in words]
    return [_referent(decoded, pronoun, pronouns, classes, threshold) for pronoun in pronouns]


def _referent(
    decoded: Decoded, pronoun: int, pronouns: list[int], classes: list[int], threshold: float
) -> Referent:
    word, same = decoded.mentions[pronoun][0], decoded.same_entity[pronoun]
    chain = next((group for group in decoded.groups if pronoun in group), [pronoun])
    phrases = [other for other in chain if other not in pronouns and decoded.mentions[other][1] < word]
    phrases.sort(key=lambda phrase: -same[phrase])
    phrases[1:] = [phrase for phrase in phrases[1:] if same[phrase] >= threshold]
    if phrases:
        type_, confidence = PronounType.LISTED, same[phrases[0]]
    else:
        type_ = unresolved_type(decoded.type_logits, pronoun)
        if decoded.type_logits is None:
            confidence = 1 - same[:pronoun].max(initial=0)
        else:
            confidence = softmax(decoded.type_logits[pronoun])[type_]

    object_class = None
    if decoded.alignment is not None and type_ != PronounType.NON_REFERENTIAL:
        # "the dog" says more about the object than "it" does.
        best = int(np.argmax(decoded.alignment[phrases or [pronoun]].mean(0)))
        object_class = classes[best - 1] if best else None
    antecedents = [decoded.mentions[phrase] for phrase in phrases]
    return Referent(word, type_, antecedents, object_class, float(confidence))
