"""Cutting the text stages' work into parts changes nothing that they store."""

import gzip
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpora import samples
from tests.workspaces import change, folder_workspace, run_stages
from viscoref.core.errors import InputError
from viscoref.core.files import folder_digest
from viscoref.corpora.tables import ANALYSES, DIALOGS, shards
from viscoref.pipelines.data import analyse, ingest_parts, visdial_cutting
from viscoref.pipelines.data.visdial_cutting import cut_visdial, dialogs_in

STAGES = ("acquire", "ingest", "analyse", "select")
TRICKY = st.text('"\\[]{},: é\n', max_size=6) | st.sampled_from(["data", "dialogs", '"dialogs": ['])
VALUES = st.recursive(
    TRICKY | st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner), max_leaves=5
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(VALUES, max_size=8), VALUES, st.sampled_from([None, 1]), st.integers(1, 40))
def test_the_parts_hold_exactly_what_the_file_does(tmp_path_factory, dialogs, other, indent, chunk_bytes):
    dialogs, folder = [{}, *dialogs, [], {"a": other}], tmp_path_factory.mktemp("cut")
    decoy = {"dialogs": [{}, {}, {}]}
    file = {"before": decoy, "data": {"questions": other, "dialogs": dialogs, "answers": [{}, {}, {}]}}
    (folder / "file").write_text(json.dumps(file, indent=indent, ensure_ascii=False), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(visdial_cutting, "_CHUNK_BYTES", chunk_bytes)
        head, *rest = cut_visdial(folder / "file", folder / "parts", 2)
    assert rest and [one for part in (head, *rest) for one in dialogs_in(part, part == head)] == dialogs
    kept = json.loads(head.read_bytes())
    kept["data"]["dialogs"] = dialogs
    assert kept == file


def train_file():
    file = samples.visdial()
    first = file["data"]["dialogs"][0]
    file["data"]["dialogs"] += [first | {"image_id": 10 + one, "caption": f"{one} dogs"} for one in range(7)]
    file["data"]["dialogs"][4] = first | {"dialog": [{"question": 77}]}
    file["data"]["dialogs"][7] = "no dialog"
    file["data"]["questions"].append("is this never asked")
    return json.dumps(file)


@pytest.fixture
def workspace(tmp_path):
    workspace = folder_workspace(tmp_path / "work space", ingest={"max_rejected_share": 0.3})
    samples.save_json(workspace.data / "visdial_1.0_val.json", samples.visdial())
    return workspace


def cut_small(monkeypatch):
    monkeypatch.setattr(ingest_parts, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(ingest_parts, "SHARD_ROWS", 2)
    monkeypatch.setitem(analyse.STRINGS_IN_SHARD, "lexicon", 4)


def contents(workspace):
    ingested = workspace.output("ingest")
    return (
        list(DIALOGS.read_folder(ingested / "dialogs")),
        [folder_digest(ingested / name) for name in ("strings", "rejects")],
        sorted(ANALYSES.read_folder(workspace.output("analyse")), key=lambda row: row["id"]),
        (workspace.output("select") / "statistics.json").read_text(),
    )


def test_parts_give_the_whole_files_records_and_any_number_of_processes_the_same_bytes(
    workspace, monkeypatch
):
    (workspace.data / "visdial_1.0_train.json.gz").write_bytes(gzip.compress(train_file().encode("utf-16")))
    run_stages(workspace, *STAGES)
    whole, digests = contents(workspace), set()
    cut_small(monkeypatch)
    for cores in "12":
        shutil.rmtree(workspace.output(""))
        monkeypatch.setenv("VISCOREF_CORES", cores)
        run_stages(workspace, *STAGES)
        digests.add(folder_digest(workspace.output("")))
    assert len(digests) == 1 and contents(workspace) == whole
    assert len(shards(workspace.output("ingest") / "dialogs" / "train")) == 4
    assert len(shards(workspace.output("analyse"))) > 16


def test_analyses_are_reused_when_a_bucket_is_divided_anew(workspace, monkeypatch, capfd):
    run_stages(workspace, "acquire", "ingest", "analyse")
    for size in (4, 1000):
        monkeypatch.setitem(analyse.STRINGS_IN_SHARD, "lexicon", size)
        capfd.readouterr()
        assert run_stages(workspace, "analyse")["strings"] == 105
        assert "(0 new)" in capfd.readouterr().err


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:-900],
        lambda text: text.replace('}, {"image_id": 10', '} {"image_id": 10'),  # exactly at a cut
        lambda text: text.replace('"6 dogs"', "6 dogs"),
        lambda text: text + "}",
    ],
)
def test_broken_json_in_any_part_names_the_users_file(workspace, monkeypatch, spoil):
    cut_small(monkeypatch)
    (workspace.data / "visdial_1.0_train.json").write_text(spoil(train_file()))
    with pytest.raises(InputError, match=r"data/visdial_1\.0_train\.json is not one valid JSON"):
        run_stages(workspace, "acquire", "ingest")


def test_the_share_of_rejects_is_that_of_the_whole_file(workspace, monkeypatch):
    cut_small(monkeypatch)
    (workspace.data / "visdial_1.0_train.json").write_text(train_file())
    with pytest.raises(InputError, match=r"train\.json: 2 of 9 records are bad, the first at dialog 5"):
        run_stages(change(workspace.root, ingest={"max_rejected_share": 0.2}), "acquire", "ingest")
