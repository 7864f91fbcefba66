import pytest

from tests.own_models.manual import RANKER
from tests.workspaces import change
from viscoref.core.errors import SettingsError
from viscoref.core.files import folder_digest, remove, write_json
from viscoref.core.own_code import own_code_digest
from viscoref.pipelines.runtime.dvc import set_local_config
from viscoref.pipelines.runtime.unwatched_inputs import outdate_changed_stages
from viscoref.pipelines.submission.job import bring_up_to_date
from viscoref.pipelines.submission.tracked import dvc_repo
from viscoref.stages._publishing import publishing

# It stands in for training, and notes each run.
DAG = """
stages:
  train_dialog:
    foreach: [main, mine]
    do:
      cmd: echo ${item} >> runs && mkdir -p outputs && cp -r made/${item} outputs/${item}
      deps: [params.yaml]
      outs: ["outputs/${item}"]
"""


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_digest_follows_what_the_system_imports_and_nothing_else(workspace):
    root = workspace.root
    append(root / "my_ranker.py", "from my_layers import attention\n")
    (root / "my_layers").mkdir()
    (root / "my_layers" / "attention.py").write_text("import my_sizes, my_ranker\n")
    (root / "my_sizes.py").touch()
    digests = [own_code_digest(RANKER, root)]
    for name in ("my_resolver.py", "my_ranker.py", "my_layers/attention.py", "my_sizes.py"):
        append(root / name, "EDITED = (\n" if name == "my_sizes.py" else "EDITED = True\n")
        digests.append(own_code_digest(RANKER, root))
    assert digests[0] == digests[1] and len(set(digests)) == 4
    assert own_code_digest("transformer", root) is own_code_digest("installed:Ranker", root) is None


def run(workspace, other_inputs=None, as_job=False):
    """Returns the variants that DVC ran, and the last one's scratch folder."""
    (workspace.root / "dvc.yaml").write_text(DAG)
    for name in ("main", "mine"):
        settings, target = workspace.settings.dialog_variant(name), workspace.output("x")
        with publishing("viscoref.stages.ingest", workspace, target, settings, [], other_inputs) as work:
            write_json(workspace.root / "made" / name / "training.json", {"inputs": work.inputs})
    flags = [] if as_job else outdate_changed_stages(workspace)
    (workspace.root / "runs").write_text("")
    with dvc_repo(workspace.root) as repo:
        if as_job:
            for name in ("main", "mine"):
                bring_up_to_date(workspace, repo, f"train_dialog@{name}")
        else:
            repo.reproduce(run_cache="--no-run-cache" not in flags)
    return sorted((workspace.root / "runs").read_text().split()), work.scratch


def test_an_edit_trains_that_variant_again_and_no_other(workspace):
    first = run(workspace)
    append(workspace.root / "my_ranker.py", "EDITED = True\n")
    runs, scratch_folders = zip(first, run(workspace), run(workspace), strict=True)
    assert runs == (["main", "mine"], ["mine"], [])
    # The checkpoints of a stopped training are not taken up by other code.
    assert scratch_folders[0] != scratch_folders[1] == scratch_folders[2]


@pytest.mark.parametrize("reached_the_user", [True, False])
def test_a_job_keeps_no_model_of_older_code(workspace, tmp_path, reached_the_user):
    def job():
        if not reached_the_user:  # the last one failed in a later stage, so only the run cache knows of it
            remove(workspace.root / "dvc.lock")
        return run(workspace, as_job=True)[0]

    set_local_config(workspace, 'remote "shared"', {"url": str(tmp_path / "remote")})
    set_local_config(workspace, "core", {"remote": "shared"})
    assert [job(), job()] == [["main", "mine"], []]
    append(workspace.root / "my_ranker.py", "EDITED = True\n")
    assert job() == ["mine"]


def test_a_replaced_model_trains_the_variant_that_reads_it_again(workspace):
    workspace = change(workspace.root, variants={"dialog": {"main": {"resolver": "theirs"}, "mine": {}}})
    folder, runs = workspace.root / "theirs", []
    for weights in ("old", "new", "new"):
        write_json(folder / "model.json", weights)
        runs.append(run(workspace, {"resolver": folder_digest(folder)})[0])
    assert runs == [["main", "mine"], ["main"], []]


@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        ({"system": "my_ranker.MyRanker"}, "is not one of transformer, late_fusion.*module:Class"),
        ({"system": "./my_ranker.py:MyRanker"}, "module:Class"),
        (
            {"system": RANKER, "matcher_epochs": 2},
            "matcher_epochs is for the system transformer",
        ),
    ],
)
def test_a_slip_in_params_is_named(workspace, variant, cause):
    with pytest.raises(SettingsError, match=f"variants.dialog.mine.*{cause}"):
        _ = change(workspace.root, variants={"dialog": {"main": {}, "mine": variant}}).settings
