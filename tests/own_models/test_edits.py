import pytest

from tests.own_models.manual import RANKER
from tests.workspaces import change
from viscoref.core.errors import SettingsError
from viscoref.core.files import write_json
from viscoref.core.own_code import own_code_digest
from viscoref.pipelines.runtime.dvc import locked_stages
from viscoref.pipelines.submission.tracked import dvc_repo
from viscoref.stages._publishing import publishing
from viscoref.workspace.edited_code import outdate_edited_systems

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


def test_an_edit_trains_that_variant_again_and_no_other(workspace):
    (workspace.root / "dvc.yaml").write_text(DAG)
    scratch_folders = []

    def run():
        for name in ("main", "mine"):
            settings = workspace.settings.dialog_variant(name)
            with publishing("viscoref.stages.ingest", workspace, workspace.output("x"), settings, []) as work:
                record = {"settings": settings.model_dump(), "inputs": work.inputs}
                write_json(workspace.root / "made" / name / "training.json", record)
        scratch_folders.append(work.scratch)
        flags = outdate_edited_systems(workspace)
        (workspace.root / "runs").write_text("")
        with dvc_repo(workspace.root) as repo:
            repo.reproduce(run_cache="--no-run-cache" not in flags)
        return sorted((workspace.root / "runs").read_text().split())

    assert run() == ["main", "mine"]
    append(workspace.root / "my_ranker.py", "EDITED = True\n")
    assert [run(), run()] == [["mine"], []]
    assert "edited" not in str(locked_stages(workspace))
    # The checkpoints of a stopped training are not taken up by other code.
    assert scratch_folders[0] != scratch_folders[1] == scratch_folders[2]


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
