"""Tag and chunk every string."""

from viscoref._progress import say
from viscoref._provenance import recipe_digest
from viscoref._text.backends import fetch_analyser
from viscoref._workspace import Workspace
from viscoref.pipelines.analyse import Analyse, Bucket
from viscoref.pipelines.beam import run_step
from viscoref.pipelines.earlier import copy_earlier
from viscoref.stages.publishing import publishing


def run(workspace: Workspace) -> None:
    settings, target = workspace.settings.analyse, workspace.output("analyse")
    recipe = recipe_digest(
        settings.identity, ["_text", "_corenlp", "pipelines.analyse"], ["stanza", "textblob"]
    )
    with publishing(workspace, target, settings, ["ingest"], borrowed={"recipe": recipe}) as work:
        fetch_analyser(settings)
        copy_earlier(workspace, target, recipe, work.scratch / "earlier")
        earlier = {path.stem: path for path in work.scratch.glob("earlier/*.parquet")}
        buckets = {
            folder.name: Bucket(folder, earlier.get(folder.name))
            for folder in sorted(workspace.output("ingest").glob("strings/*"))
        }
        counts = run_step(Analyse(settings), buckets, work.ledger, work.output)
        new = counts.pop("new", 0)
        work.summary.update(counts, backend=settings.backend, recipe=recipe)
    say(
        f"{counts['strings']:,} strings ({new:,} new), {counts['tokens']:,} tokens, "
        f"{counts['phrases']:,} noun phrases"
    )
