"""Keep the dialogs with enough pronouns, and describe them."""

from viscoref.core.files import write_json
from viscoref.core.paths import Workspace
from viscoref.core.progress import counted, say
from viscoref.core.resources import processes_for
from viscoref.corpora.tables import shards
from viscoref.pipelines.data.select import Select, statistics
from viscoref.pipelines.runtime.beam import Beam
from viscoref.pipelines.runtime.steps import run_step
from viscoref.stages._publishing import publishing

_SECONDS_PER_SHARD = 0.2


def run(workspace: Workspace) -> None:
    settings, ingested, analysed = (
        workspace.settings.select,
        workspace.output("ingest"),
        workspace.output("analyse"),
    )
    with publishing(__name__, workspace, workspace.output("select"), settings, ["ingest", "analyse"]) as work:
        paths = shards(ingested / "dialogs")
        beam = Beam(processes_for(len(paths) * _SECONDS_PER_SHARD))
        named = {f"{path.parent.name}-{path.stem}": beam.share(path) for path in paths}
        step = Select(settings, beam.share(analysed))
        counts = run_step(step, named, work.finished_shards, beam, work.output)
        found = statistics(counts)
        (work.output / "dialogs").mkdir(exist_ok=True)
        write_json(work.output / "statistics.json", {"data": work.data, **found})
        figure_3 = [{"pronoun": word, "count": count} for word, count in found["by_pronoun"].items()]
        write_json(work.output / "pronouns.json", figure_3)
        work.summary.update({name: found[name] for name in ("dialogs", "selected", "pronouns")})
    dialogs, pronouns = counted(found["dialogs"], "dialog"), counted(found["pronouns"], "pronoun")
    say(f"{found['selected']:,} of {dialogs}, with {pronouns}")
