"""Find the objects in every picture."""

from viscoref.core.files import file_digest, value_digest
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say, warn
from viscoref.core.rejects import set_aside
from viscoref.models.vision.load import fetch_detector
from viscoref.pipelines.data.detect import detect_all
from viscoref.pipelines.data.file_lists import picture_files
from viscoref.pipelines.data.region_store import write_index
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.pipelines.runtime.recipes import detect_recipes
from viscoref.pipelines.runtime.storage import transfer_all
from viscoref.stages._publishing import publishing


def run(workspace: Workspace) -> None:
    settings, target, files = workspace.settings.detect, workspace.output("detect"), picture_files(workspace)
    weights = value_digest(list(map(file_digest, fetch_detector(settings) if files else [])))
    recipes = detect_recipes(settings, weights)
    with publishing(
        __name__, workspace, target, settings, ["acquire"], recipes=recipes, for_any_inputs=True
    ) as work:
        previous, regions = work.scratch / "previous", work.output / "regions"
        copy_previous_output(workspace, target, recipes, previous)
        if (previous / regions.name).exists():
            (previous / regions.name).rename(regions)
        released = work.shared / "regions"  # where the first two releases kept a stopped run's shards
        transfer_all(lambda name: (released / name).get(regions / name), released.sizes())
        base, uploads = workspace.output("acquire"), work.shared / "zips"
        rejections = detect_all(settings, files, base, regions, work.finished_shards, uploads)
        rejects = work.output / "rejects.jsonl"
        set_aside(rejections, len(files), "the pictures", rejects, "detect", settings.max_rejected_share)
        kept = write_index(work.output)
        work.summary.update(
            read=len(files),
            kept=kept,
            rejected=len(rejections),
            detector=settings.model_dump(),
            recipe=recipes[0].digest,
        )
    say(f"{counted(kept, 'picture')}, by {settings.model}")
    if rejections:
        warn(f"{len(rejections):,} more were rejected; see {target / rejects.name}")
