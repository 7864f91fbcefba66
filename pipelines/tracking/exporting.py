"""A model as a plain folder with its card, which needs neither a workspace nor MLflow."""

import tempfile
from pathlib import Path

from viscoref.core.errors import InputError
from viscoref.core.model_info import INFO_FILE, read_task
from viscoref.core.paths import Workspace
from viscoref.core.progress import warn
from viscoref.corpora.trained_on import TrainedOn
from viscoref.pipelines.runtime.dvc import locked_stages
from viscoref.pipelines.tracking.model_card import PACKAGED_CARD_FILE, model_card
from viscoref.pipelines.tracking.sharing import copy_to_share, make_shareable

CARD_FILE = "README.md"  # the file that a model hub shows
_HUB_HEADER = (
    "---\nlanguage: en\nlibrary_name: viscoref\ntags: [coreference-resolution, visual-dialog]\n---\n\n"
)


def export_model(folder: Path, target: Path, as_adapters: bool = False) -> None:
    """Fill `target`. The file that makes it a model comes last, so a part is never taken for the whole."""
    folder = folder.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is not an empty folder; name a new one")
    if target.resolve().is_relative_to(folder):
        raise InputError(f"{target} lies inside the model's own folder; name one outside it")
    _check_that_it_loads(folder)
    card = _card(folder)
    # The folder is filled and never replaced, because it may be a mount point or the shell's own.
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".viscoref-export-", dir=target) as scratch:
        draft = Path(scratch, "model")
        (_write_adapters if as_adapters else copy_to_share)(folder, draft)
        (draft / CARD_FILE).write_bytes(card)
        for part in sorted(draft.iterdir(), key=lambda part: part.name == INFO_FILE):
            part.replace(target / part.name)


def _check_that_it_loads(folder: Path) -> None:
    """Torch is imported only now, so that a slip in the arguments is refused at once."""
    from viscoref.models.coref.systems import load_resolver
    from viscoref.models.dialog.systems import load_ranker

    (load_resolver if read_task(folder) == "coref" else load_ranker)(folder)


def _write_adapters(folder: Path, target: Path) -> None:
    from viscoref.models.coref.adapters_file import save_adapters
    from viscoref.models.coref.calibration import Calibration
    from viscoref.models.coref.object_choice import ObjectChooser
    from viscoref.models.coref.systems import saved_network

    save_adapters(saved_network(folder), target)
    Calibration.saved(folder).save(target)
    TrainedOn.saved(folder).save(target)
    if chooser := ObjectChooser.saved(folder):
        chooser.save(target)
    make_shareable(target)


def _card(folder: Path) -> bytes:
    if (folder / CARD_FILE).is_file():
        return (folder / CARD_FILE).read_bytes()
    if folder.parent.name == "artifacts" and (packaged := folder.parents[1] / PACKAGED_CARD_FILE).is_file():
        return _HUB_HEADER.encode() + packaged.read_bytes()
    evaluation = _evaluation_of(folder)
    if evaluation is None:
        warn("the card has no scores, because this model was not scored in its workspace by `viscoref run`")
    return (_HUB_HEADER + model_card(folder, evaluation)).encode()


def _evaluation_of(folder: Path) -> Path | None:
    """The scores of this very model. After `viscoref run train`, the workspace's are of an earlier one."""
    task, variant, workspace = read_task(folder), folder.name, Workspace.at(folder / "../../..")
    evaluation = workspace.evaluation(task, variant)
    if folder != workspace.output(f"train_{task}", variant) or not evaluation.is_dir():
        return None
    stages = locked_stages(workspace)
    trained = stages.get(f"train_{task}@{variant}", {}).get("outs", [])
    scored = stages.get(f"evaluate_{task}@{variant}", {}).get("deps", [])
    return evaluation if {one["md5"] for one in trained} & {one["md5"] for one in scored} else None
