"""Small workspaces that the releases made with their own code, taken from git history."""

import shutil

import pytest

from tests.models.tiny import SETTINGS
from tests.own_models.manual import follow_the_manual
from tests.release.installing import FIRST, LAST, Release
from tests.release.manuals_files import write_manuals_files
from tests.survey.simulated import rows_of, save, write_visdial
from tests.tiny_run import CORPUS, tiny_params
from tests.workspaces import change
from viscoref.core.files import remove
from viscoref.core.paths import Workspace
from viscoref.demo.corpus import write_demo_corpus
from viscoref.survey.keys import read_keys


@pytest.fixture(scope="module", autouse=True)
def one_worker():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISCOREF_WORKERS", "1")
        patch.setenv("VISCOREF_GPUS", "0")
        yield


@pytest.fixture(scope="session")
def releases(made_once):
    return {commit: Release(commit, made_once) for commit in (FIRST, LAST)}


@pytest.fixture(
    scope="module", params=[pytest.param(one, marks=pytest.mark.xdist_group(one)) for one in (LAST, FIRST)]
)
def release(releases, request):
    return releases[request.param]


@pytest.fixture(scope="module")
def stored(release, releases, made_once):
    """The folder that has its workspace, and what the releases' own code gave there."""
    return made_once(f"stored by {release.commit}", lambda folder: store(release, releases[LAST], folder))


@pytest.fixture
def released(stored):
    """The workspace as it was left, and at the same path, which its MLflow store has recorded."""
    remove(stored / "home")
    shutil.copytree(stored / "untouched", stored / "home", symlinks=True)
    return Workspace.at(stored / "home" / "workspace")


def store(release, last, folder):
    root = folder / "home" / "workspace"
    release.viscoref(folder, "init", root)
    params = tiny_params(folder / "networks") | {"acquire": {"source": "folder"}}
    params["train_coref"]["caption_guess_dialogs"] = 50
    if release.commit == FIRST:
        del params["train_coref"]["box_finder"], params["detect"]["label_threshold"]
    else:
        follow_the_manual(
            root, params["train_coref"]["encoder"], (release.docs / "own-models.md").read_text()
        )
    workspace = change(root, **params)
    # As the user's own files, because a model from the demo's is not used unless it is named.
    write_demo_corpus(root / "data", SETTINGS.acquire.demo.model_copy(update=CORPUS))
    for split in ("val", "test"):
        path = root / "data" / f"{split}.vispro.1.1.jsonlines"
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:12]))

    release.viscoref(root, "retrain")
    release.viscoref(root, "survey", write_visdial(folder / "to-survey.json"))
    for worker in ("ann", "bo", "cy"):
        save(root / "surveys" / "answers" / f"{worker}.csv", rows_of(read_keys(root / "surveys"), worker))
    release.viscoref(root, "adjudicate", "--out", folder / "labels")
    write_manuals_files(workspace, last.docs)
    shutil.copytree(folder / "home", folder / "untouched", symlinks=True)

    if release.commit == FIRST:
        (folder / f"{FIRST}.json").write_text(release.users_programs(root))
    (folder / f"{LAST}.json").write_text(last.users_programs(root, last.docs))
