"""Turn the data files into Parquet."""

from viscoref._acquired import data_files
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
        files = data_files(workspace)
        named = {file.name: (file, (acquired / file.path).resolve()) for file in files}
        counts = run_step(Ingest(settings.max_rejected_share), named, work.ledger, work.output)
        check_names_are_distinct(work.output)
        for file in files:
            kept, rejected = counts[f"{file.name}/kept"], counts[f"{file.name}/rejected"]
            work.summary[file.name] = {"read": kept + rejected, "kept": kept, "rejected": rejected}
            say(f"{file.name}: {kept:,} records")
            if rejected:
                warn(f"{rejected:,} more were rejected; see {target / 'rejects' / file.name}.jsonl")
