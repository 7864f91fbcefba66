"""Running a resolver over dialogs, in batches of similar length."""

from collections.abc import Iterator, Mapping, Sequence

from viscoref.core.files import seed_from
from viscoref.core.settings import CorefProtocol
from viscoref.corpora.predictions import CorefPrediction
from viscoref.corpora.records import CorefDialog
from viscoref.models.coref.inputs import CorefInput, build_input
from viscoref.models.coref.interface import ResolverNetwork
from viscoref.models.coref.predictions import prediction

_WORDS_IN_BATCH = 1500


def predict(
    model: ResolverNetwork, dialogs: Sequence[CorefDialog], protocol: CorefProtocol
) -> list[CorefPrediction]:
    predictions = {}
    for rows in batches_by_length({row: len(dialog.words) for row, dialog in enumerate(dialogs)}):
        group = [dialogs[row] for row in rows]
        inputs = [build_input(one, protocol, model.info.negatives, seed_from(one.key)) for one in group]
        for found in predict_inputs(model, [one.key for one in group], inputs):
            predictions[found.doc_key] = found
    return [predictions[dialog.key] for dialog in dialogs]


def predict_inputs(
    model: ResolverNetwork, keys: Sequence[str], inputs: Sequence[CorefInput]
) -> list[CorefPrediction]:
    inputs = [one.with_sorted_pool() for one in inputs]
    return [
        prediction(key, one, found.mentions, found.groups, found.type_logits)
        for key, one, found in zip(keys, inputs, model.decode(inputs), strict=True)
    ]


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
