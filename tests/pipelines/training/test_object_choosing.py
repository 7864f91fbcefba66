from types import SimpleNamespace

import pytest

from tests.corpora import samples
from tests.resolving.test_picture_names import showing
from tests.workspaces import folder_workspace, run_stages
from viscoref.corpora.coco import CLASS_IDS
from viscoref.models.coref.object_choice import ObjectChooser
from viscoref.pipelines.training.object_choosing import object_chooser
from viscoref.resolving.picture_names import question_at

# Every picture shows both things, so only the question's words can tell which is meant.
BOTH = showing(["kite", "vase"]).regions
CAPTIONS = ("a kite", "a vase", "a kite")
QUESTIONS = ("is it aloft", "is the vase fragile", "is it private")
COUNT = 900


@pytest.fixture
def fit(tmp_path):
    workspace = folder_workspace(tmp_path, train_coref={"object_choice_dialogs": COUNT})
    dialogs = [
        {
            "image_id": one,
            "caption": f"{CAPTIONS[one % 3]} at {one}",
            "dialog": [{"question": one % 3, "answer": 0}],
        }
        for one in range(COUNT)
    ]
    content = {"data": {"questions": QUESTIONS, "answers": ["yes"], "dialogs": dialogs}}
    samples.save_json(
        workspace.data / "visdial_1.0_train.json", samples.visdial() | content | {"split": "train"}
    )
    run_stages(workspace, "acquire", "ingest")
    data = SimpleNamespace(vispro=[], vd_ref=[], excluded={f"picture:{one}" for one in range(2, COUNT, 3)})
    return lambda store: object_chooser(
        workspace.output("ingest"), store, data, workspace.settings.train_coref
    )


def test_captions_and_nouns_teach_the_choice_and_evaluation_dialogs_do_not(fit, tmp_path):
    fit({str(one): BOTH for one in range(COUNT)}).save(tmp_path)
    chooser = ObjectChooser.saved(tmp_path)
    chosen = [
        chooser.choose(question_at(f"Is it {word}?", (3, 5)), [BOTH], 0.9)[0] for word in ("aloft", "fragile")
    ]
    assert chosen == [CLASS_IDS["kite"], CLASS_IDS["vase"]]
    assert "private" not in chooser.numbers


def test_without_pictures_there_is_no_chooser(fit, capfd):
    assert fit({}) is None and "no dialog of VisDial train has a picture" in capfd.readouterr().err
