"""The systems that are only scored: a rule, and CoreNLP's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from viscoref._formats.model_info import CorefInfo
from viscoref._formats.predictions import CorefPrediction
from viscoref._formats.records import CorefDialog
from viscoref._settings import CorefProtocol
from viscoref._text.lexicon import LexiconAnalyser
from viscoref.models.coref.baseline import nearest_phrase

Predictor = Callable[[Sequence[CorefDialog], CorefProtocol], list[CorefPrediction]]


@contextmanager
def untrained_resolver(info: CorefInfo) -> Iterator[Predictor]:
    if info.settings.system == "nearest_agreeing":
        analyser = LexiconAnalyser()
        yield lambda dialogs, protocol: [
            nearest_phrase(one, protocol, analyser, agreeing=True) for one in dialogs
        ]
        return
    from viscoref.pipelines.corenlp_coref import predict_with_corenlp, start_server

    with start_server(info.settings.system) as server:
        yield partial(predict_with_corenlp, server, negatives=info.negatives)
