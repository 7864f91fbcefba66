"""Keep the dialogs with enough pronouns, and describe them."""

from viscoref.core.files import write_json
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.core.resources import processes_for
from viscoref.corpora.tables import shards
from viscoref.pipelines.data.select import Select, statistics
from viscoref.pipelines.runtime.beam import for_beam_workers, run_step
from viscoref.stages._publishing import publishing

_SECONDS_PER_SHARD = 0.2


def run(workspace: Workspace) -> None:
    settings, ingested, analysed = (
        workspace.settings.select,
        workspace.output("ingest"),
        workspace.output("analyse"),
    )
    with publishing(__name__, workspace, workspace.output("select"), settings, ["ingest", "analyse"]) as work:
        named = {
            f"{path.parent.name}-{path.stem}": for_beam_workers(path) for path in shards(ingested / "dialogs")
        }
        processes = processes_for(len(named) * _SECONDS_PER_SHARD)
        counts = run_step(
            Select(settings, for_beam_workers(analysed)), named, work.finished_shards, work.output, processes
        )
        found = statistics(counts)
        (work.output / "dialogs").mkdir(exist_ok=True)
        write_json(work.output / "statistics.json", {"data": work.data, **found})
        figure_3 = [{"pronoun": word, "count": count} for word, count in found["by_pronoun"].items()]
        write_json(work.output / "pronouns.json", figure_3)
        work.summary.update({name: found[name] for name in ("dialogs", "selected", "pronouns")})
    dialogs, pronouns = counted(found["dialogs"], "dialog"), counted(found["pronouns"], "pronoun")
    say(f"{found['selected']:,} of {dialogs}, with {pronouns}")
