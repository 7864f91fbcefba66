"""What the two evaluation stages share: DVC's metrics and plots, and the same in the model's MLflow run."""

from pathlib import Path
from typing import Any

from viscoref.core.files import read_json, write_json
from viscoref.core.model_info import TRAINING_FILE
from viscoref.core.paths import Workspace
from viscoref.core.settings import Task
from viscoref.pipelines.tracking.runs import Tracker
from viscoref.stages._publishing import Work


def record_scores(workspace: Workspace, task: Task, model: Path, scores: dict[str, Any], work: Work) -> None:
    curve = read_json(model / TRAINING_FILE)["curve"]
    write_json(work.output / "scores.json", {"data": work.data, **scores})
    write_plot(work, "loss", [{"step": point["step"], "loss": point["loss"]} for point in curve])
    validated = [
        {"step": point["step"]}
        | {key.removeprefix("val/"): value for key, value in point.items() if key.startswith("val/")}
        for point in curve
    ]
    write_plot(work, "validation", [point for point in validated if len(point) > 1])
    with Tracker(workspace).run_that_trained(task, model) as run:
        run.log_scores(scores)
        run.log_inputs({f"score.{name}": digest for name, digest in work.inputs.items()})
        run.attach(work.output)


def write_plot(work: Work, name: str, points: list[dict[str, Any]]) -> None:
    write_json(work.output / f"{name}.json", [point | {"data": work.data} for point in points])
