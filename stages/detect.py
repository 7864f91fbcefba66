"""Find the objects in every picture."""

from viscoref._formats.catalog import PICTURE_FILES
from viscoref._formats.rejects import set_aside
from viscoref._progress import say, warn
from viscoref._workspace import Workspace
from viscoref.models.detection.load import fetch_detector
from viscoref.pipelines.detect import ShardDetector, detect_all
from viscoref.pipelines.region_store import write_index
from viscoref.stages.publishing import publishing


def run(workspace: Workspace) -> None:
    settings, acquired, target = (
        workspace.settings.detect,
        workspace.output("acquire"),
        workspace.output("detect"),
    )
    with publishing(workspace, target, settings, ["acquire"], resume_by=settings.identity) as work:
        files = PICTURE_FILES.read(acquired / "pictures.parquet")
        if files:
            fetch_detector(settings)
        rejections = detect_all(ShardDetector(settings, acquired, work.output), files)
        rejects = work.output / "rejects.jsonl"
        rejects.unlink(missing_ok=True)
        set_aside(rejections, len(files), "the pictures", rejects, "detect", settings.max_rejected_share)
        kept = write_index(work.output)
        work.summary.update(
            read=len(files), kept=kept, rejected=len(rejections), detector=settings.model_dump()
        )
    say(f"{kept:,} pictures, by {settings.model}")
    if rejections:
        warn(f"{len(rejections):,} more were rejected; see {target / rejects.name}")
