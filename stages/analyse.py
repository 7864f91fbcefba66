"""Tag and chunk every string."""

from viscoref._progress import say
from viscoref._text.backends import fetch_analyser
from viscoref._workspace import Workspace
from viscoref.pipelines.analyse import Analyse
from viscoref.pipelines.beam import run_step
from viscoref.stages.publishing import publishing


def run(workspace: Workspace) -> None:
    settings, ingested = workspace.settings.analyse, workspace.output("ingest")
    with publishing(workspace, workspace.output("analyse"), settings, ["ingest"]) as work:
        fetch_analyser(settings)
        counts = run_step(Analyse(settings, work.output), sorted(ingested.glob("strings/*")), work.scratch)
        work.summary.update(counts, backend=settings.backend)
    say(f"{counts['strings']:,} strings, {counts['tokens']:,} tokens, {counts['phrases']:,} noun phrases")
