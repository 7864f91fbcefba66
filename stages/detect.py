"""Find the objects in every picture."""

from viscoref._acquired import picture_files
from viscoref._files import file_digest, value_digest
from viscoref._formats.rejects import set_aside
from viscoref._progress import say, warn
from viscoref._provenance import recipe_digest
from viscoref._workspace import Workspace
from viscoref.models.detection.load import fetch_detector
from viscoref.pipelines.detect import detect_all
from viscoref.pipelines.earlier import copy_earlier
from viscoref.pipelines.region_store import write_index
from viscoref.stages.publishing import publishing

_CODE = ("models.detection", "pipelines.detect", "pipelines.region_store", "_formats.pictures")


def run(workspace: Workspace) -> None:
    settings, target, files = workspace.settings.detect, workspace.output("detect"), picture_files(workspace)
    weights = value_digest(list(map(file_digest, fetch_detector(settings) if files else [])))
    recipe = recipe_digest([settings.identity, weights], _CODE, ["torchvision", "transformers"])
    with publishing(workspace, target, settings, ["acquire"], recipe=recipe) as work:
        earlier, regions = work.scratch / "earlier", work.output / "regions"
        copy_earlier(workspace, target, recipe, earlier)
        if (earlier / regions.name).exists():
            (earlier / regions.name).rename(regions)
        rejections = detect_all(
            settings, files, workspace.output("acquire"), regions, work.shared / "regions"
        )
        rejects = work.output / "rejects.jsonl"
        set_aside(rejections, len(files), "the pictures", rejects, "detect", settings.max_rejected_share)
        kept = write_index(work.output)
        work.summary.update(
            read=len(files),
            kept=kept,
            rejected=len(rejections),
            detector=settings.model_dump(),
            recipe=recipe,
        )
    say(f"{kept:,} pictures, by {settings.model}")
    if rejections:
        warn(f"{len(rejections):,} more were rejected; see {target / rejects.name}")
