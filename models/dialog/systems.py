"""The table of rankers, by the setting `train_dialog.system`."""

from pathlib import Path

from viscoref.core.model_info import MATCHER_FOLDER, DialogInfo, read_info
from viscoref.core.settings import is_import_path
from viscoref.models.dialog.baselines.hierarchical import HierarchicalEncoder
from viscoref.models.dialog.baselines.late_fusion import LateFusion
from viscoref.models.dialog.baselines.memory_network import MemoryNetwork
from viscoref.models.dialog.baselines.vision_language import VisionLanguageRanker
from viscoref.models.dialog.interface import RankerNetwork
from viscoref.models.dialog.matcher import WordMatcher
from viscoref.models.dialog.own import OwnRanker
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.models.gpu import explaining_full_memory
from viscoref.models.precision import best_device

NETWORKS: dict[str, type[RankerNetwork]] = {
    "transformer": DialogTransformer,
    "late_fusion": LateFusion,
    "hierarchical": HierarchicalEncoder,
    "memory_network": MemoryNetwork,
    "vision_language": VisionLanguageRanker,
}


def network_class(system: str) -> type[RankerNetwork]:
    return OwnRanker if is_import_path(system) else NETWORKS[system]


@explaining_full_memory()
def load_ranker(folder: Path, encoder: Path | None = None) -> RankerNetwork:
    """The ranker in this folder, on a GPU if there is one.

    `encoder` is where this machine has the weights of a ranker that loads them by name.
    """
    info = read_info(folder, DialogInfo)
    if encoder:
        info = info.model_copy(
            update={"settings": info.settings.model_copy(update={"encoder": str(encoder)})}
        )
    ranker = network_class(info.settings.system).saved(folder, info).to(best_device())
    if info.settings.has_matcher:
        ranker.matcher = WordMatcher.saved(folder / MATCHER_FOLDER)
    return ranker
