"""Sum up the run on one page, and in a few figures for DVC."""

from collections.abc import Callable, Mapping

from viscoref.core.errors import InputError
from viscoref.core.files import write_json
from viscoref.core.paths import Workspace
from viscoref.core.progress import say
from viscoref.core.settings import TASKS, Task
from viscoref.pipelines.evaluation.comparisons import Differences, differences
from viscoref.pipelines.evaluation.headlines import headlines
from viscoref.pipelines.evaluation.results import missing_seeds, results
from viscoref.stages._publishing import publishing

# Takes the workspace, whether its data is synthetic, and the differences between its variants.
PageRenderer = Callable[[Workspace, bool, Mapping[Task, Differences]], str]


def run(workspace: Workspace, render_page: PageRenderer) -> None:
    inputs = ["acquire", "ingest", "analyse", "select", "options", "detect", "evaluate/baselines"]
    inputs += [f"evaluate/{task}-{variant}" for task in TASKS for variant in workspace.settings.enabled(task)]
    with publishing(__name__, workspace, workspace.report.parent, None, inputs) as work:
        found = {task: results(workspace, task) for task in TASKS}
        # Only after a plain `dvc repro` in a workspace that `viscoref run` has yet to migrate.
        if problem := missing_seeds(workspace, [*found["coref"], *found["dialog"]]):
            raise InputError(problem)
        (work.output / "headlines").mkdir()
        for task in TASKS:
            for one in (one for one in found[task] if one.system in workspace.settings.enabled(task)):
                write_json(work.output / "headlines" / f"{task}-{one.system}.json", headlines(task, one))
        compared = {task: differences(workspace, task) for task in TASKS}
        page = render_page(workspace, work.synthetic, compared).encode()
        (work.output / workspace.report.name).write_bytes(page)
        write_json(work.output / "differences.json", {"data": work.data, **compared})
    say(f"{workspace.report.relative_to(workspace.root)}, {len(page) / 1e6:.1f} MB")
