"""Keep the dialogs with enough pronouns, and describe them."""

from viscoref._files import write_json
from viscoref._formats.tables import shards
from viscoref._progress import say
from viscoref._workspace import Workspace
from viscoref.pipelines.beam import run_step
from viscoref.pipelines.select import Select, statistics
from viscoref.stages.publishing import publishing


def run(workspace: Workspace) -> None:
    settings, ingested, analysed = (
        workspace.settings.select,
        workspace.output("ingest"),
        workspace.output("analyse"),
    )
    with publishing(workspace, workspace.output("select"), settings, ["ingest", "analyse"]) as work:
        named = {f"{path.parent.name}-{path.stem}": path for path in shards(ingested / "dialogs")}
        counts = run_step(Select(settings, analysed), named, work.ledger, work.output)
        found = statistics(counts)
        (work.output / "dialogs").mkdir(exist_ok=True)
        write_json(work.output / "statistics.json", {"data": work.data, **found})
        figure_3 = [{"pronoun": word, "count": count} for word, count in found["by_pronoun"].items()]
        write_json(work.output / "pronouns.json", figure_3)
        work.summary.update({name: found[name] for name in ("dialogs", "selected", "pronouns")})
    say(f"{found['selected']:,} of {found['dialogs']:,} dialogs, with {found['pronouns']:,} pronouns")
