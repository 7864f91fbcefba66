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


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, mode):
    target = tmp_path / "scores.json"
    target.touch()
    target.chmod(mode)
    with whole_file(target) as draft:
        draft.write_text("new")
        assert draft.stat().st_mode & 0o077 == 0
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", mode)
