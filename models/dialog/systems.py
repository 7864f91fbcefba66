"""The table of rankers, by the setting `train_dialog.system`."""

from pathlib import Path

from viscoref._core.formats.model_info import DialogInfo, read_info
from viscoref.models.dialog.interface import RankerNetwork
from viscoref.models.dialog.matcher import MATCHER_FOLDER, WordMatcher
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.models.precision import best_device

NETWORKS: dict[str, type[RankerNetwork]] = {"transformer": DialogTransformer}


def load_ranker(folder: Path) -> RankerNetwork:
    """The ranker in this folder, on a GPU if there is one."""
    info = read_info(folder, DialogInfo)
    ranker = NETWORKS[info.settings.system].saved(folder, info).to(best_device())
    if info.settings.matcher_epochs:
        ranker.matcher = WordMatcher.saved(folder / MATCHER_FOLDER)
    return ranker
