import pytest

from tests.own_models.manual import RANKER
from tests.workspaces import change
from viscoref.core.errors import SettingsError
from viscoref.core.files import folder_digest, write_json
from viscoref.core.own_code import own_code_digest
from viscoref.pipelines.runtime.unwatched_inputs import outdate_changed_stages, outdated_stages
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


def run(workspace, other_inputs=None):
    """Returns the variants that DVC ran, and the last one's scratch folder."""
    (workspace.root / "dvc.yaml").write_text(DAG)
    for name in ("main", "mine"):
        settings, target = workspace.settings.dialog_variant(name), workspace.output("x")
        with publishing("viscoref.stages.ingest", workspace, target, settings, [], other_inputs) as work:
            write_json(workspace.root / "made" / name / "training.json", {"inputs": work.inputs})
    flags = outdate_changed_stages(workspace)
    (workspace.root / "runs").write_text("")
    with dvc_repo(workspace.root) as repo:
        repo.reproduce(run_cache="--no-run-cache" not in flags)
    return sorted((workspace.root / "runs").read_text().split()), work.scratch


def test_an_edit_trains_that_variant_again_and_no_other(workspace):
    first = run(workspace)
    append(workspace.root / "my_ranker.py", "EDITED = True\n")
    outdate_changed_stages(workspace)
    assert outdated_stages(workspace) == {"train_dialog@mine"}  # which a submitted job forces
    runs, scratch_folders = zip(first, run(workspace), run(workspace), strict=True)
    assert runs == (["main", "mine"], ["mine"], [])
    assert not outdated_stages(workspace)
    # The checkpoints of a stopped training are not taken up by other code.
    assert scratch_folders[0] != scratch_folders[1] == scratch_folders[2]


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
