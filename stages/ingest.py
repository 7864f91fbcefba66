"""Turn the data files into Parquet."""

from pathlib import Path

from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say, warn
from viscoref.pipelines.data.corpus_folders import ingest_corpus
from viscoref.pipelines.data.file_lists import data_files
from viscoref.pipelines.data.ingest import check_names_are_distinct
from viscoref.pipelines.data.ingest_parts import ingest_files
from viscoref.stages._publishing import publishing


def run(workspace: Workspace) -> None:
    settings, acquired, target = (
        workspace.settings.ingest,
        workspace.output("acquire"),
        workspace.output("ingest"),
    )
    with publishing(__name__, workspace, target, settings, ["acquire"]) as work:
        listed = data_files(workspace)
        files = [file for file in listed if file.kind != "corpus"]
        paths = {file.name: (acquired / file.path).resolve() for file in files}
        counts = ingest_files(files, paths, settings, work.finished_shards, work.scratch, work.output)
        check_names_are_distinct(work.output, paths)
        for corpus in (file for file in listed if file.kind == "corpus"):
            count = ingest_corpus(Path(corpus.name).name, (acquired / corpus.path).resolve(), work.output)
            say(f"{corpus.name}: {counted(count, 'text')}")
        for file in files:
            kept, rejected = counts[f"{file.name}/kept"], counts[f"{file.name}/rejected"]
            work.summary[file.name] = {"read": kept + rejected, "kept": kept, "rejected": rejected}
            say(f"{file.name}: {counted(kept, 'record')}")
            if rejected:
                warn(f"{rejected:,} more were rejected; see {target / 'rejects' / file.name}.jsonl")
