"""Find the objects in every picture."""

from viscoref._core.files import file_digest, value_digest
from viscoref._core.formats.rejects import set_aside
from viscoref._core.paths import Workspace
from viscoref._core.progress import counted, say, warn
from viscoref._core.source_code import recipe_digest
from viscoref.models.vision.load import fetch_detector
from viscoref.pipelines.data.detect import detect_all
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import write_index
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.stages._publishing import publishing

CODE = ("models.vision", "pipelines.data.detect", "pipelines.data.region_store", "_core.formats.pictures")
# Edits that changed no picture's result, as today's digest of a module and the last release's. With them,
# an upgraded workspace detects only its new pictures.
SAME_AS_RELEASED = {
    # models.vision
    "ea3d0d388a7b072a": "24b462dae84e0f82861bfeec05cce5df6bcfa6bdb92398fbf71d861a4a481b14",
    # pipelines.data.detect
    "167a3b2ff1ab7f78": "3936e2e4c831132e3b484a3f7b3913ef38f57d3a3a79318b0ae071344f901d09",
}


def run(workspace: Workspace) -> None:
    settings, target, files = workspace.settings.detect, workspace.output("detect"), picture_files(workspace)
    weights = value_digest(list(map(file_digest, fetch_detector(settings) if files else [])))
    recipe = recipe_digest(
        [settings.identity, weights], CODE, ["torchvision", "transformers"], SAME_AS_RELEASED
    )
    with publishing(__name__, workspace, target, settings, ["acquire"], recipe=recipe) as work:
        previous, regions = work.scratch / "previous", work.output / "regions"
        copy_previous_output(workspace, target, recipe, previous)
        if (previous / regions.name).exists():
            (previous / regions.name).rename(regions)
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
    say(f"{counted(kept, 'picture')}, by {settings.model}")
    if rejections:
        warn(f"{len(rejections):,} more were rejected; see {target / rejects.name}")
