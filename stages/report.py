"""Sum up the run on one page."""

from viscoref._comparisons import differences
from viscoref._files import write_json
from viscoref._progress import say
from viscoref._report.page import render_page
from viscoref._settings import TASKS
from viscoref._workspace import Workspace
from viscoref.stages.publishing import publishing


def run(workspace: Workspace) -> None:
    inputs = ["acquire", "ingest", "analyse", "select", "options", "detect", "evaluate/baselines"]
    inputs += [f"evaluate/{task}-{variant}" for task in TASKS for variant in workspace.settings.enabled(task)]
    with publishing(workspace, workspace.report.parent, None, inputs) as work:
        compared = {task: differences(workspace, task) for task in TASKS}
        page = render_page(workspace, work.synthetic, compared).encode()
        (work.output / workspace.report.name).write_bytes(page)
        write_json(work.output / "differences.json", {"data": work.data, **compared})
    say(f"{workspace.report.relative_to(workspace.root)}, {len(page) / 1e6:.1f} MB")
