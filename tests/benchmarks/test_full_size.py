from benchmarks.full_size import write_full_size
from viscoref.core.files import folder_digest, read_json
from viscoref.corpora.visdial import VisDialFile


def test_the_generated_files_are_in_the_official_format_and_repeat(tmp_path):
    counts = write_full_size(tmp_path / "first", share=0.002)
    assert counts == {"train": 247, "val": 4, "test": 16}
    for split, count in counts.items():
        dialogs = VisDialFile(tmp_path / "first" / f"visdial_1.0_{split}.json").evaluation_dialogs()
        offered = [one for dialog in dialogs for one in dialog.rounds if one.options]
        assert len(offered) == count * (1 if split == "test" else 10)
        assert {(len(set(one.options)), one.answer is None) for one in offered} == {(100, split == "test")}
    tables = read_json(tmp_path / "first" / "visdial_1.0_train.json")["data"]
    assert (len(set(tables["questions"])), len(set(tables["answers"]))) == (752, 675)
    write_full_size(tmp_path / "second", share=0.002)
    assert folder_digest(tmp_path / "second") == folder_digest(tmp_path / "first")
