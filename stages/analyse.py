"""Tag and chunk every string."""

from viscoref._core.paths import Workspace
from viscoref._core.progress import counted, say
from viscoref._core.source_code import recipe_digest
from viscoref._core.text.backends import fetch_analyser
from viscoref.pipelines.data.analyse import Analyse, Bucket
from viscoref.pipelines.runtime.addresses import addresses_in
from viscoref.pipelines.runtime.beam import for_beam_workers, run_step
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.stages._publishing import publishing


def run(workspace: Workspace) -> None:
    settings, target = workspace.settings.analyse, workspace.output("analyse")
    recipe = recipe_digest(
        settings.identity, ["_core.text", "pipelines.data.analyse"], ["stanza", "textblob"]
    )
    with publishing(
        __name__, workspace, target, settings, ["ingest"], other_inputs={"recipe": recipe}
    ) as work:
        fetch_analyser(settings)
        copy_previous_output(workspace, target, recipe, work.scratch / "previous")
        previous = {path.stem: for_beam_workers(path) for path in work.scratch.glob("previous/*.parquet")}
        buckets = {
            folder.name: Bucket(for_beam_workers(folder), previous.get(folder.name))
            for folder in sorted(workspace.output("ingest").glob("strings/*"))
        }
        step = Analyse(settings, addresses_in(settings, for_beam_workers))
        counts = run_step(step, buckets, work.finished_shards, work.output)
        new = counts.pop("new", 0)
        work.summary.update(counts, backend=settings.backend, recipe=recipe)
    say(
        f"{counted(counts['strings'], 'string')} ({new:,} new), {counts['tokens']:,} tokens, "
        f"{counts['phrases']:,} noun phrases"
    )
