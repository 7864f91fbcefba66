"""Where everything is in a workspace. dvc.yaml names the same output folders."""

import os
import re
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from viscoref.core.errors import InputError
from viscoref.core.files import read_json, value_digest, write_json
from viscoref.core.params import Settings, load_settings
from viscoref.core.settings import Task

SPLITS = ("train", "val", "test")
MAIN_VARIANT = "main"
CODE_STAGE = "code"  # only a checkout has it
# These are only in a submitted job's copy of a workspace.
SUBMITTER_FILE, PUBLISHED_FILE, SUBMITTED_DATA = "submitter.json", "published.json", ".viscoref/data"
ID_FILE = "viscoref.json"
BASELINES: dict[Task, str] = {"coref": "nearest phrase", "dialog": "answer frequency"}


@dataclass(frozen=True)
class Submitter:
    """The user's workspace, as a submitted job's copy of it knows it."""

    root: str
    key: str
    git_tags: dict[str, str]


@dataclass(frozen=True)
class Workspace:
    root: Path
    # Differs from `root` only under `dvc exp run --temp`, which works in a copy.
    home: Path

    @classmethod
    def at(cls, root: Path) -> Self:
        return cls(root.resolve(), root.resolve())

    @classmethod
    def nearest(cls) -> Self | None:
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "dvc.yaml").is_file() and (folder / "params.yaml").is_file():
                return cls.at(folder)
        return None

    @classmethod
    def find(cls) -> Self:
        workspace = cls.nearest()
        if workspace is None:
            raise InputError(f"{Path.cwd()} is in no workspace; go to one, or make one with `viscoref init`")
        return workspace

    @classmethod
    def of_stage(cls) -> Self:
        root = cls.find().root
        return cls(root, Path(os.environ.get("DVC_ROOT", root)).resolve())

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.root / "params.yaml")

    @cached_property
    def submitter(self) -> Submitter | None:
        path = self.state / SUBMITTER_FILE
        return Submitter(**read_json(path)) if path.exists() else None

    @cached_property
    def key(self) -> str:
        """The workspace's id in shared storage. A copy of the workspace gets a different one."""
        seed = self.state / "seed"
        if not seed.exists():
            write_json(seed, secrets.token_hex(8))
        return value_digest(read_json(seed), str(self.home))[:12]

    @property
    def id(self) -> str | None:
        """Its id on an MLflow server. Git tracks it, so clones have the same."""
        path = self.home / ID_FILE
        try:
            values = read_json(path)
            if values["format"] != 1:
                raise InputError(f"{path} is from a later release; upgrade viscoref")
            return f"{int(values['id'], 16):012x}"
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged; restore it from git") from error

    def ensure_id(self) -> None:
        if self.id is None:
            write_json(self.home / ID_FILE, {"format": 1, "id": secrets.token_hex(6)})

    @property
    def data(self) -> Path:
        return self.home / (SUBMITTED_DATA if self.submitter else self.settings.acquire.folder)

    def output(self, stage: str, variant: str = "") -> Path:
        return self.root / "outputs" / stage / variant

    def evaluation(self, task: Task, variant: str) -> Path:
        return self.output("evaluate", f"{task}-{variant}")

    @property
    def baselines(self) -> Path:
        return self.output("evaluate", "baselines")

    @property
    def report(self) -> Path:
        return self.output("report") / "index.html"

    @property
    def state(self) -> Path:
        """What DVC doesn't track: unfinished work, downloads and MLflow's store."""
        return self.home / ".viscoref"

    @property
    def work(self) -> Path:
        return self.state / "work"

    @property
    def downloads(self) -> Path:
        return self.state / "downloads"

    @property
    def mlflow(self) -> Path:
        return self.state / "mlflow"

    @property
    def mlflow_store(self) -> Path:
        return self.mlflow / "mlflow.db"

    @property
    def retraining(self) -> Path:
        return self.state / "retraining"

    @property
    def frozen_sets(self) -> Path:
        return self.retraining / "frozen"

    def drift_profile(self, model_digest: str) -> Path:
        return self.retraining / "profiles" / f"{model_digest}.json"

    def registered_name(self, task: Task) -> str:
        """The model's name in MLflow's registry. The demo's differs, so that it never replaces a real one."""
        return f"viscoref-{task}-demo" if self.synthetic else f"viscoref-{task}"

    @property
    def tracking_uri(self) -> str:
        if uri := os.environ.get("MLFLOW_TRACKING_URI"):
            return uri
        if re.search(r"\?|%[0-9A-Fa-f]{2}", str(self.home)):
            raise InputError(
                f"MLflow misreads the ? or % in {self.home}; rename that folder, or set MLFLOW_TRACKING_URI"
            )
        return f"sqlite:///{self.mlflow_store}"

    @property
    def uses_server(self) -> bool:
        """Whether its registry is any other than the embedded one, and so may be other workspaces' too."""
        given = {os.environ.get(name) for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")}
        return bool(given - {None, "", f"sqlite:///{self.mlflow_store}"})

    @property
    def synthetic(self) -> bool:
        return self.settings.acquire.source == "demo"
