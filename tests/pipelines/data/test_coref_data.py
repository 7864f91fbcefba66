import pytest

from tests.corpora import samples
from tests.workspaces import folder_workspace, run_stages
from viscoref.core.errors import InputError
from viscoref.corpora.trained_on import TrainedOn
from viscoref.pipelines.data.coref_data import load_coref_data
from viscoref.pipelines.data.region_store import RegionStore


def vispro(key, picture, noun):
    record = samples.vispro(key) | {"image_file": f"COCO_train2014_{picture:012d}.jpg"}
    record["sentences"][0][1] = noun
    return record


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    workspace = folder_workspace(tmp_path_factory.mktemp("coref"))
    train = [
        vispro("kept", 1, "boy"),
        vispro("again", 1, "boy"),
        vispro("val's", 2, "girl"),
        vispro("test's", 3, "cook"),
    ]
    vd_ref = [samples.vd_ref(), samples.vd_ref() | {"image": "COCO_val2014_000000000004.jpg"}]
    for name, records in (
        ("train.vispro.1.1", train),
        ("val.vispro.1.1", [vispro("val", 2, "lady"), vispro("second", 5, "child")]),
        ("test.vispro.1.1", [vispro("test", 4, "cook")]),
        ("vd-ref", vd_ref),
    ):
        samples.save_lines(workspace.data / f"{name}.jsonlines", records)
    run_stages(workspace, "acquire", "ingest", "analyse", "detect")

    def load(start=None, **changes):
        settings = workspace.settings.train_coref.model_copy(update=changes)
        store = RegionStore(workspace.output("detect"))
        return load_coref_data(
            workspace.output("ingest"), workspace.output("analyse"), store, settings, start
        )

    return load


def test_evaluation_dialogs_are_kept_out_of_both_data_sets_and_of_the_negatives(load):
    data = load()
    assert [dialog.key for dialog in data.vispro] == ["kept"]
    assert [(dialog.key, phrases) for dialog, phrases in data.vd_ref] == [("vd-ref:9:1", [(0, 2)])]
    assert data.left_out == {"in_evaluation": 3, "repeated": 1}
    assert data.negatives == ["a boy", "a dog"]


def test_validation_leaves_out_what_the_start_trained_on(load, tmp_path):
    first, second = load().val
    TrainedOn.of([first]).save(tmp_path)
    data = load(tmp_path)
    assert (data.val, data.left_out["val_trained_on"]) == ([second], 1) and first in data.learnt_earlier
    TrainedOn.of([first, second]).save(tmp_path)
    with pytest.raises(InputError, match="has trained on every dialog"):
        load(tmp_path)


def test_dialogs_without_a_picture_are_counted_or_refused(load):
    assert len(load().without_picture) == 1
    with pytest.raises(InputError, match="nor object labels for 1 training dialog,"):
        load(without_picture="refuse")
    assert not load(without_picture="refuse", vd_ref_share=0.0).vd_ref
