"""Tag and chunk every string."""

from collections import Counter
from pathlib import Path

from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.core.resources import processes_for, uses_cluster_or_gpus
from viscoref.core.settings import AnalyseSettings
from viscoref.core.source_code import recipe_digest
from viscoref.english.backends import fetch_analyser, stanza_folder
from viscoref.pipelines.data.analyse import Analyse, count_strings, plan_parts
from viscoref.pipelines.data.parsed_strings import write_parsed_strings
from viscoref.pipelines.runtime.addresses import addresses_in
from viscoref.pipelines.runtime.beam import beam_flags, for_beam_workers, run_step
from viscoref.pipelines.runtime.previous_output import copy_previous_output
from viscoref.pipelines.runtime.work_folders import settings_digest
from viscoref.stages._publishing import Work, publishing

_PREVIOUS, _PARSED = "previous", "parsed.parquet"  # in the scratch folder


def run(workspace: Workspace) -> None:
    settings, target = workspace.settings.analyse, workspace.output("analyse")
    ingested, is_stanza = workspace.output("ingest"), settings.backend == "stanza"
    recipe = recipe_digest(settings.identity, ["english", "pipelines.data.analyse"], ["stanza", "textblob"])
    others = {"recipe": recipe} | (
        {"select": settings_digest(workspace.settings.select)} if is_stanza else {}
    )
    with publishing(__name__, workspace, target, settings, ["ingest"], other_inputs=others) as work:
        fetch_analyser(settings)
        copy_previous_output(workspace, target, recipe, work.scratch / _PREVIOUS)
        if is_stanza:
            write_parsed_strings(ingested, workspace.settings.select, work.scratch / _PARSED)
        on_ray = is_stanza and uses_cluster_or_gpus() and not beam_flags()
        counts = (_on_ray if on_ray else _on_beam)(settings, ingested / "strings", work)
        new = counts.pop("new", 0)
        work.summary.update(counts, backend=settings.backend, recipe=recipe)
    say(
        f"{counted(counts['strings'], 'string')} ({new:,} new), {counts['tokens']:,} tokens, "
        f"{counts['phrases']:,} noun phrases" + (f" in the {counts['parsed']:,} parsed" if is_stanza else "")
    )


def _on_beam(settings: AnalyseSettings, strings: Path, work: Work) -> Counter[str]:
    parsed = for_beam_workers(work.scratch / _PARSED) if settings.backend == "stanza" else None
    step = Analyse(settings, addresses_in(settings, for_beam_workers), parsed)
    parts = plan_parts(strings, work.scratch / _PREVIOUS, settings, for_beam_workers)
    return run_step(
        step, parts, work.finished_shards, work.output, _processes(settings, count_strings(strings))
    )


def _processes(settings: AnalyseSettings, strings: int) -> int:
    if settings.backend == "corenlp":
        return 1  # its server has a thread for each core
    if settings.backend == "stanza":
        return processes_for(seconds=strings / 300, gigabytes_each=2.5)
    return processes_for(seconds=strings / 15_000)


def _on_ray(settings: AnalyseSettings, strings: Path, work: Work) -> Counter[str]:
    """Beam's default runner reaches neither a cluster's nodes nor a GPU for each worker."""
    from viscoref.pipelines.runtime.actor_steps import run_step_on_actors
    from viscoref.pipelines.runtime.cluster import for_ray_workers, ray_cluster

    with ray_cluster():
        if settings.stanza_folder:
            model_files = addresses_in(settings, for_ray_workers)
        else:
            # Stanza's default place is in the home folder, which isn't the workers'.
            folder = stanza_folder(settings)
            settings = settings.model_copy(update={"stanza_folder": str(folder)})
            model_files = {"stanza_folder": for_ray_workers(folder)}
        step = Analyse(settings, model_files, for_ray_workers(work.scratch / _PARSED))
        parts = plan_parts(strings, work.scratch / _PREVIOUS, settings, for_ray_workers)
        return run_step_on_actors(step, parts, work.finished_shards, work.output)
