"""Running a resolver over dialogs, in batches of similar length."""

from collections.abc import Sequence

from viscoref.core.errors import InputError
from viscoref.core.files import seed_from
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.parts import joined, parts_of
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog
from viscoref.english.analysis import Span
from viscoref.models.coref.batches import batches_by_length
from viscoref.models.coref.inputs import CorefInput, build_input
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.predictions import ordered_for_scoring, prediction
from viscoref.models.coref.referents import Referent, pointer_referents


def predict(
    model: ResolverNetwork, dialogs: Sequence[CorefDialog], protocol: CorefProtocol
) -> list[CorefPrediction]:
    # VisCoref's heads list more of a chain's phrases, which the papers' score rewards.
    by_heads = model.reads_words and protocol in model.info.settings.protocols
    if model.pointer and protocol == "caption" and not by_heads:
        return [_from_referents(one.key, pointer_referents(model.pointer, one)) for one in dialogs]
    if not model.reads_words:
        raise InputError(
            "this model has only a pointer, which can't choose from a pool; use the caption protocol"
        )
    parts, predictions = [parts_of(one) for one in dialogs], {}
    every = [part for own in parts for part in own]
    for rows in batches_by_length({row: len(part.words) for row, part in enumerate(every)}):
        group = [every[row] for row in rows]
        inputs = [build_input(one, protocol, model.info.negatives, seed_from(one.key)) for one in group]
        for found in predict_inputs(model, [one.key for one in group], inputs):
            predictions[found.doc_key] = found
    return [
        joined(dialog, [predictions[part.key] for part in own])
        for dialog, own in zip(dialogs, parts, strict=True)
    ]


def predict_inputs(
    model: ResolverNetwork, keys: Sequence[str], inputs: Sequence[CorefInput]
) -> list[CorefPrediction]:
    inputs = [one.with_sorted_pool() for one in inputs]
    return [
        prediction(key, one, found.mentions, found.groups, found.type_logits)
        for key, one, found in zip(keys, inputs, model.decode(inputs), strict=True)
    ]


def _from_referents(key: str, referents: list[Referent]) -> CorefPrediction:
    """A pronoun joins the cluster of its likeliest phrase, and brings those of its others that have none."""
    cluster_of: dict[Span, int] = {}
    for one in (one for one in referents if one.antecedents):
        number = cluster_of.get(one.antecedents[0], one.word)
        for span in (*one.antecedents, (one.word, one.word)):
            cluster_of.setdefault(span, number)
    clusters = [
        [span for span, own in cluster_of.items() if own == number] for number in {*cluster_of.values()}
    ]
    return CorefPrediction(
        doc_key=key,
        predicted_clusters=ordered_for_scoring(clusters, {one.word for one in referents}),
        cdd_sentences=[],
        pronoun_types=[(one.word, int(one.type)) for one in referents],
    )
