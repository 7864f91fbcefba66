import pytest

from viscoref.core.files import whole_file


def test_a_failed_write_leaves_the_earlier_file_and_no_draft(tmp_path):
    target = tmp_path / "new folder" / "scores.json"
    with whole_file(target) as draft:
        draft.write_text("earlier")
        assert not target.exists()
    with pytest.raises(KeyboardInterrupt), whole_file(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(target.parent.iterdir()) == [target]
    assert target.read_text() == "earlier"
