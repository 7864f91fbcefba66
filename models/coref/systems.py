"""The table of resolvers, by the setting `train_coref.system`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

from transformers import AutoModel

from viscoref.core.errors import InputError
from viscoref.core.model_info import ADAPTERS_FILE, CorefInfo, read_info
from viscoref.core.resolver_settings import FineTunedSettings, TrainedResolverSettings
from viscoref.core.settings import is_import_path
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.adapters_file import load_adapters
from viscoref.models.coref.baselines.end_to_end import EndToEnd
from viscoref.models.coref.baselines.nearest import nearest_phrase
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.interface import Predictor, ResolverNetwork
from viscoref.models.coref.own import OwnResolver
from viscoref.models.encoders.low_rank import merge_low_rank
from viscoref.models.gpu import explaining_full_memory
from viscoref.models.precision import best_device


@contextmanager
def _nearest_agreeing(info: CorefInfo) -> Iterator[Predictor]:
    analyser = LexiconAnalyser()
    yield lambda dialogs, protocol: [
        nearest_phrase(one, protocol, analyser, agreeing=True) for one in dialogs
    ]


@contextmanager
def _corenlp(info: CorefInfo) -> Iterator[Predictor]:
    from viscoref.models.coref.baselines.corenlp import predict_with_corenlp, start_server

    with start_server(info.settings.system) as server:
        yield partial(predict_with_corenlp, server, negatives=info.negatives)


NETWORKS: dict[str, type[ResolverNetwork]] = {"fine_tuned": VisCoref, "end_to_end": EndToEnd}
# These are scored but not trained.
UNTRAINED_SYSTEMS: dict[str, Callable[[CorefInfo], AbstractContextManager[Predictor]]] = {
    "nearest_agreeing": _nearest_agreeing,
    "corenlp_deterministic": _corenlp,
    "corenlp_statistical": _corenlp,
    "corenlp_neural": _corenlp,
}


def network_class(system: str) -> type[ResolverNetwork]:
    return OwnResolver if is_import_path(system) else NETWORKS[system]


def saved_network(folder: Path) -> ResolverNetwork:
    """The resolver in this folder, on the CPU."""
    info = read_info(folder, CorefInfo)
    if not isinstance(info.settings, TrainedResolverSettings):
        raise InputError(
            f"{folder} holds {info.settings.system}, which is only for comparison; name a trained model"
        )
    if (folder / ADAPTERS_FILE).exists():
        return load_adapters(folder, cast(CorefInfo[FineTunedSettings], info))
    return network_class(info.settings.system).saved(folder, info)


def started_network(folder: Path, info: CorefInfo[Any]) -> ResolverNetwork:
    """A network with these settings and that model's weights. Heads that the model lacks start afresh."""
    start = saved_network(folder)
    if not isinstance(start, VisCoref):
        return network_class(info.settings.system).saved(folder, info).train()
    network = VisCoref(info, AutoModel.from_config(start.encoder.config), start.tokenizer)
    wanted = network.state_dict()
    shared = ("",) if start.reads_words else ("encoder.", "span_pointer.")
    weights = {
        name: one for name, one in start.state_dict().items() if name.startswith(shared) and name in wanted
    }
    try:
        network.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        raise InputError(f"the weights in {folder} don't fit these settings") from error
    return network.train()


@explaining_full_memory()
def load_resolver(folder: Path) -> ResolverNetwork:
    """The resolver in this folder, on a GPU if there is one."""
    network = saved_network(folder)
    merge_low_rank(network)
    return network.to(best_device())
