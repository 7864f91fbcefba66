"""The few figures of a variant that `dvc metrics show` and `dvc exp show` list."""

from typing import Any

from viscoref.core.settings import Task
from viscoref.pipelines.evaluation.results import Result


def headlines(task: Task, result: Result) -> dict[str, Any]:
    """Means over the seeds. Only the main score has its spread, and only if there are several."""
    if task == "coref":
        figures = {
            f"{measure}_{name}": scores.get(name)
            for measure, scores in result.scores.items()
            for name in ("f1", "f1_sd", "not_discussed_f1")
        }
    else:
        figures = {name: result.scores.get(name) for name in ("mrr", "mrr_sd", "r_at_1", "r_at_5", "ndcg")}
    known = {name: value for name, value in figures.items() if value is not None}
    return {"data": "synthetic" if result.synthetic else "real", "seeds": result.seeds, **known}
