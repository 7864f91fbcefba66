import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.survey.simulated import rows_of, save, write_visdial
from viscoref import ViscorefError
from viscoref.core.paths import Workspace
from viscoref.corpora.tables import COREF_DIALOGS
from viscoref.survey.keys import read_keys
from viscoref.workspace.stages import run_stage


def test_selected_dialogs_come_back_as_training_data_and_are_not_asked_again(viscoref, tmp_path):
    checkout = Path(__file__).parents[2]
    shutil.copy(checkout / "dvc.yaml", tmp_path)
    params = (checkout / "params.yaml").read_text(encoding="utf-8")
    (tmp_path / "params.yaml").write_text(params.replace("source: demo", "source: folder"), encoding="utf-8")
    workspace = Workspace.at(tmp_path)
    workspace.data.mkdir()
    write_visdial(workspace.data / "visdial_1.0_train.json")
    Image.new("RGB", (80, 60)).save(workspace.data / "4.png")
    with pytest.raises(ViscorefError, match="select has not been made; run `viscoref run`"):
        viscoref("survey")
    for stage in ("acquire", "ingest", "analyse", "select"):
        run_stage(workspace, stage)

    made = viscoref("survey", "--dialogs", 4)
    assert (made["dialogs"], made["without_picture"], made["remaining"]) == (4, 3, 2)
    for name in ("ann", "bo", "cy"):
        save(Path(f"surveys/answers/{name}.csv"), rows_of(read_keys(Path("surveys")), name))
    assert viscoref("adjudicate")["dialogs"] == 4
    for stage in ("acquire", "ingest"):
        run_stage(workspace, stage)
    ingested = COREF_DIALOGS.read_folder(workspace.output("ingest") / "coref")
    assert sorted(dialog.picture for dialog in ingested) == list("1234")
    assert viscoref("survey", "--surveys", "another")["dialogs"] == 2
