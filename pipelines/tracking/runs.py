"""MLflow runs: one for each variant, seed and baseline, in an experiment for each task."""

import json
import logging
import math
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import Any, Self

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME

from viscoref.core.errors import ResourceError, without_passwords
from viscoref.core.files import read_json
from viscoref.core.model_info import TRAINING_FILE
from viscoref.core.params import Settings
from viscoref.core.paths import Workspace
from viscoref.core.profiles import profile_settings
from viscoref.core.progress import warn
from viscoref.core.provenance import git_tags
from viscoref.core.ranker_settings import RANKERS
from viscoref.core.resolver_settings import RESOLVERS
from viscoref.core.settings import TASKS, Task
from viscoref.core.source_code import code_digest
from viscoref.core.version import __version__
from viscoref.pipelines.tracking.relocation import follow_workspace
from viscoref.pipelines.tracking.sharing import without_paths

# With its defaults, MLflow takes four minutes to find that a server is gone, and longer if it hangs.
_HTTP_LIMITS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_TIMEOUT": "15"}
HEADLINE = "score"
_HEADLINE_SOURCES = ("mrr", "resolved/f1", "rewrites/f1")
# The other scores are in the run's scores.json.
_MAIN_SCORES = re.compile(
    r"(mrr|r_at_\d+|mean_rank|ndcg|\w+/(not_discussed_)?f1|(\w+/)?picture_gain/all/difference"
    r"|boxes/pronouns/accuracy)(_sd)?"
)


class Tracker:
    def __init__(self, workspace: Workspace) -> None:
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        for name, value in _HTTP_LIMITS.items():
            os.environ.setdefault(name, value)
        workspace.mlflow.mkdir(parents=True, exist_ok=True)
        self._workspace = workspace
        with _explained():
            self.client = MlflowClient(workspace.tracking_uri)
            follow_workspace(workspace, self.client)

    def check(self) -> None:
        """Raise unless the store answers and admits this user."""
        with _explained():
            self.client.search_experiments(max_results=1)

    def find(self, run_id: str) -> "Run | None":
        with _explained():
            try:
                found = self.client.get_run(run_id)
            except MlflowException as error:
                if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                    return None
                raise
        return Run(self.client, run_id) if found.info.lifecycle_stage == "active" else None

    def start(
        self,
        task: Task,
        variant: str,
        synthetic: bool,
        settings: Mapping[str, Any],
        inputs: Mapping[str, str],
    ) -> "Run":
        submitter = self._workspace.submitter
        tags = {
            "variant": variant,
            "profile": self._workspace.settings.profile,
            "data": "synthetic" if synthetic else "real",
            "viscoref.version": __version__,
            "viscoref.code": code_digest(),
            **(submitter.git_tags if submitter else git_tags(self._workspace.root)),
        }
        with _explained():
            name = self._name(task, variant, synthetic, settings)
            run = Run(
                self.client,
                self.client.create_run(self._experiment(task), tags=tags, run_name=name).info.run_id,
            )
            self.client.log_batch(
                run.id,
                params=[Param(key, str(value)) for key, value in flat(without_paths(settings)).items()],
            )
        run.log_inputs(inputs)
        return run

    def start_training(self, task: Task, record: Mapping[str, Any]) -> "Run":
        """`record` is as in a model's training.json."""
        return self.start(task, record["variant"], record["synthetic"], record["settings"], record["inputs"])

    def run_that_trained(self, task: Task, model: Path) -> "Run":
        """Return the run that trained the model. If this store lacks it, as after `dvc pull`, make a copy."""
        record = read_json(model / TRAINING_FILE)
        if run := self.find(record["run_id"]):
            return run
        warn(f"MLflow has no run {record['run_id']}, which trained {model}; it is copied to a new one")
        with self.start_training(task, record) as run:
            run.tag({"copy_of": record["run_id"]})
            run.log_curve(record["curve"])
        return run

    def group_seeds(self, task: Task, models: Mapping[int, Path], scores: Mapping[str, Any]) -> None:
        """Nest the runs of one variant's `models`, by seed, under a run with their mean `scores`."""
        records = {seed: read_json(model / TRAINING_FILE) for seed, model in models.items()}
        first = records[min(records)]
        named = partial(self._name, task, first["variant"], first["synthetic"], first["settings"])
        with _explained():
            experiment = self._experiment(task)
            earlier = self.client.search_runs([experiment], f"tags.first_seed = '{first['run_id']}'")
        shared = {name: value for name, value in first["settings"].items() if name != "seed"}
        parent = (
            Run(self.client, earlier[0].info.run_id)
            if earlier
            else self.start_training(task, first | {"settings": shared})
        )
        with parent, _explained():
            name = named(f"mean of {len(records)} seeds")
            parent.tag({"first_seed": first["run_id"], "seeds": len(records), MLFLOW_RUN_NAME: name})
            parent.log_scores(scores)
            # After `run.seeds` is lowered, some of these are no longer in the mean.
            for child in self.client.search_runs(
                [experiment], f"tags.{MLFLOW_PARENT_RUN_ID} = '{parent.id}'"
            ):
                self.client.delete_tag(child.info.run_id, MLFLOW_PARENT_RUN_ID)
            for seed, record in records.items():
                if run := self.find(record["run_id"]):  # this store may lack it, as after `dvc pull`
                    run.tag({MLFLOW_PARENT_RUN_ID: parent.id, MLFLOW_RUN_NAME: named(f"seed {seed}")})

    def experiments(self) -> dict[Task, str]:
        with _explained():
            return {task: self._experiment(task) for task in TASKS}

    def page(self, task: Task) -> str:
        """The path of a table of the task's runs in MLflow's pages, with the best first."""
        name, headline = "attributes.`Run Name`", f"metrics.`{HEADLINE}`"
        view = {
            "orderByKey": headline,
            "orderByAsc": False,
            "selectedColumns": ["attributes.`User`", headline],
            "columnOrder": [name],  # only a column that is listed here gets its width
            "columnWidths": {name: 400},
        }
        with _explained():
            experiment = self._experiment(task)
            self.client.set_experiment_tag(experiment, "mlflow.sharedViewState.best", json.dumps(view))
        # Without workflowType, MLflow opens on its page for traces.
        return f"/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey=best"

    def _name(
        self, task: Task, variant: str, synthetic: bool, settings: Mapping[str, Any], seeds: str = ""
    ) -> str:
        """Such as "main, seed 0, steps=400", with each setting that is not the profile's."""
        asked = _written(self._workspace.settings, task, variant)
        usual = _written(profile_settings(self._workspace.settings.profile), task, variant)
        changes = [
            f"{name}={value}"
            for name, value in flat(without_paths(settings)).items()
            # A model to start from decides some settings, and those are no change of the user's.
            if name != "seed" and asked.get(name) != usual.get(name)
            if value != usual.get(name, _default(task, settings, name))
        ]
        seed = seeds or (f"seed {settings['seed']}" if "seed" in settings else "")
        name = shorten(", ".join(filter(None, [variant, seed, *changes])), 230)  # MLflow's limit is 250
        return f"{name} (synthetic)" if synthetic else name

    def _experiment(self, task: Task) -> str:
        name = f"viscoref-{task}"
        if (found := self.client.get_experiment_by_name(name)) is None:
            # A server chooses its own place; the embedded store would choose the current folder.
            embedded = not self._workspace.tracking_uri.startswith("http")
            place = (self._workspace.mlflow / "artifacts" / task).as_uri() if embedded else None
            return self.client.create_experiment(name, place)
        if found.lifecycle_stage != "active":
            raise ResourceError(
                f"MLflow's experiment {name} is deleted; restore it, or purge it with `mlflow gc`"
            )
        return str(found.experiment_id)


class Run:
    """An MLflow run. As a context manager, it marks the run as finished, killed or failed on exit."""

    def __init__(self, client: MlflowClient, run_id: str) -> None:
        self._client, self.id = client, run_id
        self._last_step: float | None = None

    def __enter__(self) -> Self:
        with _explained():
            self._client.update_run(self.id, "RUNNING")
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        if error and isinstance(error.__cause__, MlflowException):
            return  # asking again would only double the wait
        status = "FINISHED" if kind is None else "KILLED" if kind is KeyboardInterrupt else "FAILED"
        try:
            with _explained():
                self._client.set_terminated(self.id, status)
        except ResourceError:
            if kind is None:  # else the first error is the one to show
                raise

    def log_inputs(self, digests: Mapping[str, str]) -> None:
        datasets = [DatasetInput(Dataset(name, digest[:8], "dvc", name)) for name, digest in digests.items()]
        self.tag({f"input.{name}": digest for name, digest in digests.items()})
        with _explained():
            self._client.log_inputs(self.id, datasets)

    def log_curve(self, points: Iterable[Mapping[str, float]]) -> None:
        """Log the points that the run doesn't have yet, so that resuming duplicates none."""
        with _explained():
            if self._last_step is None:
                self._last_step = max(
                    (one.step for one in self._client.get_metric_history(self.id, "loss")), default=0
                )
            for point in points:
                if not self._last_step:  # the comparison page plots the metric that was logged first
                    self.log_metrics({HEADLINE: math.nan})
                if point["step"] > self._last_step:
                    self.log_metrics(
                        {key: value for key, value in point.items() if key != "step"}, int(point["step"])
                    )
                    self._last_step = point["step"]

    def log_metrics(self, values: Mapping[str, Any], step: int = 0) -> None:
        """Nested names are joined by "/", and what isn't a number is left out."""
        now = int(time.time() * 1000)
        numbers = {key: value for key, value in flat(values, "/").items() if isinstance(value, int | float)}
        with _explained():
            self._client.log_batch(self.id, [Metric(key, value, now, step) for key, value in numbers.items()])

    def log_scores(self, scores: Mapping[str, Any]) -> None:
        every = flat(scores, "/")
        main = {f"score/{name}": value for name, value in every.items() if _MAIN_SCORES.fullmatch(name)}
        headline = next((every[name] for name in _HEADLINE_SOURCES if name in every), None)
        self.log_metrics({HEADLINE: headline, **main})

    def tag(self, tags: Mapping[str, Any]) -> None:
        with _explained():
            for key, value in tags.items():
                self._client.set_tag(self.id, key, value)

    def delete(self) -> None:
        with _explained():
            self._client.delete_run(self.id)

    def attach(self, folder: Path) -> None:
        """Only its scores and plots. The predictions, in details/, quote the dialogs."""
        with _explained():
            for path in folder.glob("*.json"):
                self._client.log_artifact(self.id, str(path))


def _written(settings: Settings, task: Task, variant: str) -> dict[str, Any]:
    training = settings.coref_values if task == "coref" else settings.dialog_values
    return flat(settings.model_dump() | training | settings.all_variants(task).get(variant, {}))


def _default(task: Task, settings: Mapping[str, Any], name: str) -> Any:
    """Of a setting that params.yaml may leave out."""
    field = (RESOLVERS if task == "coref" else RANKERS).class_for(settings).model_fields.get(name)
    return field and field.default


def flat(values: Mapping[str, Any], joint: str = ".") -> dict[str, Any]:
    flattened: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flattened |= {f"{key}{joint}{inner}": found for inner, found in flat(value, joint).items()}
        else:
            flattened[key] = value
    return flattened


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        cause = without_passwords(str(error)).splitlines()[0][:200]
        raise ResourceError(
            f"MLflow can't be used ({cause}); check MLFLOW_TRACKING_URI and the server, then run again"
        ) from error
