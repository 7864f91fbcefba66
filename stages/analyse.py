"""Tag and chunk every string."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.core.resources import processes_for, uses_cluster_or_gpus
from viscoref.core.settings import AnalyseSettings
from viscoref.english.backends import fetch_analyser, stanza_folder
from viscoref.pipelines.data.analyse import Analyse, count_strings, plan_parts
from viscoref.pipelines.data.parsed_strings import write_parsed_strings
from viscoref.pipelines.runtime.addresses import Address, addresses_in
from viscoref.pipelines.runtime.beam import Beam, beam_flags
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.pipelines.runtime.recipes import analyse_recipes
from viscoref.pipelines.runtime.steps import Executor, run_step
from viscoref.pipelines.runtime.work_folders import settings_digest
from viscoref.stages._publishing import publishing

_PREVIOUS, _PARSED = "previous", "parsed.parquet"  # in the scratch folder


def run(workspace: Workspace) -> None:
    settings, target = workspace.settings.analyse, workspace.output("analyse")
    ingested, is_stanza = workspace.output("ingest"), settings.backend == "stanza"
    recipes = analyse_recipes(settings)
    others = {"select": settings_digest(workspace.settings.select)} if is_stanza else {}
    with publishing(__name__, workspace, target, settings, ["ingest"], others, recipes) as work:
        fetch_analyser(settings)
        copy_previous_output(workspace, target, recipes, work.scratch / _PREVIOUS)
        if is_stanza:
            write_parsed_strings(ingested, workspace.settings.select, work.scratch / _PARSED)
        with _executor(settings, ingested / "strings") as executor:
            parsed = executor.share(work.scratch / _PARSED) if is_stanza else None
            parts = plan_parts(ingested / "strings", work.scratch / _PREVIOUS, settings, executor.share)
            step = _step(settings, parsed, executor)
            counts = run_step(step, parts, work.finished_shards, executor, work.output)
        new = counts.pop("new", 0)
        work.summary.update(counts, backend=settings.backend, recipe=recipes[0].digest)
    say(
        f"{counted(counts['strings'], 'string')} ({new:,} new), {counts['tokens']:,} tokens, "
        f"{counts['phrases']:,} noun phrases" + (f" in the {counts['parsed']:,} parsed" if is_stanza else "")
    )


def _executor(settings: AnalyseSettings, strings: Path) -> AbstractContextManager[Executor]:
    if settings.backend == "corenlp":
        return nullcontext(Beam(processes=1))  # its server has a thread for each core
    if settings.backend == "lexicon":
        return nullcontext(Beam(processes_for(seconds=count_strings(strings) / 15_000)))
    if beam_flags() or not uses_cluster_or_gpus():
        return nullcontext(Beam(processes_for(seconds=count_strings(strings) / 300, gigabytes_each=2.5)))
    # Beam's default runner reaches neither a cluster's nodes nor a GPU for each worker.
    from viscoref.pipelines.runtime.actors import actors

    return actors()


def _step(settings: AnalyseSettings, parsed: Address | None, executor: Executor) -> Analyse:
    model_files, on_beam = addresses_in(settings, executor.share), isinstance(executor, Beam)
    if not (on_beam or settings.stanza_folder):
        # Stanza's default place is in the home folder, which isn't the actors'.
        folder = stanza_folder(settings)
        settings = settings.model_copy(update={"stanza_folder": str(folder)})
        model_files = {"stanza_folder": executor.share(folder)}
    return Analyse(settings, model_files, parsed, use_gpu=False if on_beam else None)
