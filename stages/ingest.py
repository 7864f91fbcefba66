"""Turn the data files into Parquet."""

from viscoref._files import remove
from viscoref._formats.catalog import DATA_FILES
from viscoref._progress import say, warn
from viscoref._workspace import Workspace
from viscoref.pipelines.beam import run_step
from viscoref.pipelines.ingest import Ingest, check_names_are_distinct
from viscoref.stages.publishing import publishing


def run(workspace: Workspace) -> None:
    settings, acquired, target = (
        workspace.settings.ingest,
        workspace.output("acquire"),
        workspace.output("ingest"),
    )
    with publishing(workspace, target, settings, ["acquire"]) as work:
        files = DATA_FILES.read(acquired / "files.parquet")
        # A file is read from its start, so nothing of an earlier try is of use.
        remove(work.output)
        counts = run_step(Ingest(acquired, work.output, settings.max_rejected_share), files, work.scratch)
        check_names_are_distinct(work.output)
        for file in files:
            kept, rejected = counts[f"{file.name}/kept"], counts[f"{file.name}/rejected"]
            work.summary[file.name] = {"read": kept + rejected, "kept": kept, "rejected": rejected}
            say(f"{file.name}: {kept:,} records")
            if rejected:
                warn(f"{rejected:,} more were rejected; see {target / 'rejects' / file.name}.jsonl")
