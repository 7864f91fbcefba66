"""The resolver's two networks, chosen by `system`."""

from pathlib import Path

from viscoref._errors import InputError
from viscoref._formats.model_info import CorefInfo, read_info
from viscoref.models.coref.end_to_end import EndToEnd
from viscoref.models.coref.network import VisCoref

CorefNetwork = VisCoref | EndToEnd
_NETWORKS: dict[str, type[VisCoref] | type[EndToEnd]] = {"fine_tuned": VisCoref, "end_to_end": EndToEnd}


def untrained_network(info: CorefInfo) -> CorefNetwork:
    return _NETWORKS[info.settings.system].untrained(info)


def saved_network(folder: Path) -> CorefNetwork:
    info = read_info(folder, CorefInfo)
    if not info.settings.is_network:
        raise InputError(
            f"{folder} holds {info.settings.system}, which is only for comparison; name a trained model"
        )
    return _NETWORKS[info.settings.system].saved(folder, info)
