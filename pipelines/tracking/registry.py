"""MLflow's model registry: a version for each trained model, and the alias that says which is in use."""

import atexit
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.models_artifact_repo import ModelsArtifactRepository

from viscoref.core.errors import InputError, ResourceError, without_passwords
from viscoref.core.manifest import MANIFEST_FILE, read_manifest
from viscoref.core.model_info import unpackaged
from viscoref.core.paths import MAIN_VARIANT, Workspace
from viscoref.core.settings import Task
from viscoref.pipelines.tracking.kept_models import downloaded_once
from viscoref.pipelines.tracking.model_card import PACKAGED_CARD_FILE, model_card
from viscoref.pipelines.tracking.runs import Run, Tracker

CHAMPION = "champion"
DIGEST_TAG, DECISION_TAG, PROMOTED_TAG, REPLACED_TAG = "digest", "decision", "promoted_at", "replaced_version"
_OWNER_TAG = "workspace"
_TRACKING_VARIABLE = "MLFLOW_TRACKING_URI"


class Registry:
    """The versions of one of a workspace's two models."""

    def __init__(self, workspace: Workspace, task: Task) -> None:
        _quieten_mlflow()
        self.task, self.name = task, workspace.registered_name(task)
        self._workspace, self._tracker = workspace, Tracker(workspace)
        self._client, self._main = self._tracker.client, workspace.output(f"train_{task}", MAIN_VARIANT)
        # On a server, the plain name belongs to the first workspace that used it.
        own_name = f"{self.name}-{workspace.id}"
        if workspace.uses_server and (self._model(own_name) or self._is_anothers()):
            self.name = own_name

    def champion(self) -> ModelVersion | None:
        model = self._model(self.name)
        return self.version(model.aliases[CHAMPION]) if model and CHAMPION in model.aliases else None

    def versions(self, digest: str | None = None) -> list[ModelVersion]:
        query = f"name = '{self.name}'" + (f" and tags.{DIGEST_TAG} = '{digest}'" if digest else "")
        with self._explained():
            return list(self._client.search_model_versions(query))

    def version(self, number: str | int) -> ModelVersion:
        with self._explained():
            return self._client.get_model_version(self.name, str(number))

    def register_main(self) -> ModelVersion:
        """The version that holds the workspace's main model, which is made if there is none yet."""
        from viscoref.pipelines.tracking.packaging import save_packaged

        self._claim()
        if found := self.versions(digest := read_manifest(self._main).digest):
            return found[0]
        card = model_card(self._main, self._workspace.evaluation(self.task, MAIN_VARIANT))
        with tempfile.TemporaryDirectory() as scratch, self._explained():
            save_packaged(self._main, Path(scratch, "model"), card)
            return self.register_packaged(Path(scratch, "model"), digest)

    def register_packaged(self, packaged: Path, digest: str) -> ModelVersion:
        self._claim()
        if found := self.versions(digest):
            return found[0]
        run_id, place = (
            self._tracker.run_that_trained(self.task, unpackaged(packaged)).id,
            f"model-{digest[:12]}",
        )
        with self._explained():
            self._client.log_artifacts(run_id, str(packaged), place)
            source = f"{self._client.get_run(run_id).info.artifact_uri}/{place}"
            card = (packaged / PACKAGED_CARD_FILE).read_text(encoding="utf-8")
            return self._client.create_model_version(
                self.name, source, run_id, {DIGEST_TAG: digest}, description=card
            )

    def folder(self, version: ModelVersion) -> Path:
        with self._explained():
            source = self._client.get_model_version_download_uri(self.name, version.version)
        return fetch(source, self._workspace.tracking_uri, self.name)

    def run(self, version: ModelVersion) -> Run:
        return Run(self._client, str(version.run_id))

    def tag(self, version: ModelVersion, tags: Mapping[str, object]) -> None:
        with self._explained():
            for key, value in tags.items():
                self._client.set_model_version_tag(self.name, version.version, key, str(value))

    def promote(self, version: ModelVersion, replaced: str | int | None, moment: str) -> None:
        self.tag(version, {PROMOTED_TAG: moment, REPLACED_TAG: replaced or "none"})
        self.set_champion(version)
        # Last, because a version that has this tag is not judged again.
        self.tag(version, {DECISION_TAG: "promoted"})

    def set_champion(self, version: ModelVersion | None) -> None:
        with self._explained():
            if version:
                self._client.set_registered_model_alias(self.name, CHAMPION, version.version)
            else:
                self._client.delete_registered_model_alias(self.name, CHAMPION)

    def _model(self, name: str) -> RegisteredModel | None:
        with self._explained():
            try:
                return self._client.get_registered_model(name)
            except MlflowException as error:
                if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                    return None
                raise

    def _is_anothers(self) -> bool:
        if not (model := self._model(self.name)):
            return False
        if _OWNER_TAG in model.tags:
            return bool(model.tags[_OWNER_TAG] != self._workspace.id)
        # An earlier release named no owner, so it is the workspace that made the champion.
        digest = digest_of(self.champion())
        is_main = (self._main / MANIFEST_FILE).exists() and read_manifest(self._main).digest == digest
        return not (is_main or self._workspace.drift_profile(digest).exists())

    def _claim(self) -> None:
        """Making a model is atomic, so of two workspaces that want one name at once, only one gets it."""
        owner = {_OWNER_TAG: self._workspace.id} if self._workspace.id else {}
        with self._explained():
            if not (model := self._model(self.name)):
                self._client.create_registered_model(self.name, owner)
            elif owner and _OWNER_TAG not in model.tags:
                self._client.set_registered_model_tag(self.name, _OWNER_TAG, self._workspace.id)
            elif self._workspace.uses_server and self._is_anothers():
                raise ResourceError(f"another workspace has just taken the name {self.name}; run again")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MlflowException as error:
            raise ResourceError(
                f"MLflow's model {self.name} can't be used ({_cause(error)}); check it in `viscoref ui`, "
                "and MLFLOW_TRACKING_URI"
            ) from error


def digest_of(version: ModelVersion | None) -> str:
    """The digest of the model's folder. A version that a user registered has none."""
    return str(version.tags.get(DIGEST_TAG, "none")) if version else "none"


def fetch(uri: str, tracking_uri: str | None, name: str | None = None) -> Path:
    """Return the folder that an MLflow URI names. Anything but a file URI is copied, and removed at exit."""
    _quieten_mlflow()
    if urlparse(uri).scheme == "file":
        return Path(url2pathname(urlparse(uri).path))
    target = tempfile.mkdtemp(prefix="viscoref-model-")
    atexit.register(shutil.rmtree, target, ignore_errors=True)
    try:
        with _as_default_store(tracking_uri):
            source = ModelsArtifactRepository.get_underlying_uri(uri) if uri.startswith("models:") else uri
            # Only our own sources are named by their content, and so never change.
            if source.startswith("file:") or not re.search(r"/model-[0-9a-f]{12}$", source):
                return _download(uri, Path(target))
            return downloaded_once(
                partial(_download, uri), f"{tracking_uri} {name or uri}", source, Path(target)
            )
    except (MlflowException, OSError, ImportError) as error:
        raise InputError(
            f"the model {uri} can't be fetched ({_cause(error)}); check the URI, and MLFLOW_TRACKING_URI"
        ) from error


def _download(uri: str, target: Path) -> Path:
    return Path(download_artifacts(uri, dst_path=str(target)))


@contextmanager
def _as_default_store(tracking_uri: str | None) -> Iterator[None]:
    """`download_artifacts` takes a tracking URI, but looks "models:/" up in the default store regardless."""
    before = os.environ.get(_TRACKING_VARIABLE)
    if tracking_uri:
        os.environ[_TRACKING_VARIABLE] = tracking_uri
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_TRACKING_VARIABLE, None)


def _quieten_mlflow() -> None:
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    # MLflow's default of seven retries takes four minutes to find that a server is gone.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")


def _cause(error: Exception) -> str:
    return " ".join(without_passwords(str(error)).split())[:200]
