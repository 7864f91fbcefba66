import gzip
import os
import zipfile
from pathlib import Path

import pytest

from viscoref.core.errors import InputError
from viscoref.core.rejects import Rejection
from viscoref.core.streams import open_utf8, read_records


def records_of(text, tmp_path):
    (tmp_path / "file").write_text(text, encoding="utf-8")
    found = read_records(tmp_path / "file", lambda value: value["n"], lambda number: f"number {number}")
    return [record.place if isinstance(record, Rejection) else record for record in found]


def text_of(path, size=1 << 10, **options):
    with open_utf8(path, **options) as stream:
        return b"".join(iter(lambda: stream.read(size), b"")).decode()


def test_a_broken_line_costs_only_itself_and_has_its_line_number(tmp_path):
    text = '{"n": 1}\r\n\r\n{"n": [2,\r\n{"n": 3}\r\nnonsense\r\n{"n": 4}'
    assert records_of(text, tmp_path) == [1, "line 3", 3, "line 5", 4]


def test_a_broken_indented_record_is_one_rejection(tmp_path):
    assert records_of('{\n  "n": 1,\n  oops\n}\n{\n  "n": 2\n}\n', tmp_path) == ["line 1", 2]


def test_a_repeated_name_is_rejected(tmp_path):
    assert records_of('[{"n": 1}, {"n": 2}, {"n": 1}]', tmp_path) == [1, 2, "record 3"]


def test_files_joined_with_their_byte_order_marks_read_as_one(tmp_path):
    assert records_of('\ufeff{"n": 1}\n\ufeff{"n": 2}\n', tmp_path) == [1, 2]


def test_a_long_file_that_is_not_json_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="100 lines in a row"):
        records_of("{'n': 1}\n" * 1000, tmp_path)
    assert len(records_of("".join(f'oops\n{{"n": {n}}}\n' for n in range(150)), tmp_path)) == 300


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("size", [1, 3, 64])
def test_a_character_may_straddle_two_reads(encoding, size, tmp_path):
    (tmp_path / "file").write_bytes('["é€😀"]'.encode(encoding))
    assert text_of(tmp_path / "file", size) == '["é€😀"]'


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path):
    (tmp_path / "big.gz").write_bytes(gzip.compress(b" " * 5000))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.json", b" " * 5000)
    for name in ("big.gz", "big.zip"):
        assert len(text_of(tmp_path / name, limit=5000)) == 5000
        with pytest.raises(InputError, match="split it"):
            text_of(tmp_path / name, limit=4999)


def test_a_zip_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("one.json", "{}")
        archive.writestr("two.json", "{}")
    with pytest.raises(InputError, match=r"two\.zip holds 2 files"):
        text_of(tmp_path / "two.zip")


def test_a_folder_and_a_pipe_are_refused(tmp_path):
    with pytest.raises(InputError, match="Is a directory"):
        text_of(tmp_path)
    ends = os.pipe()
    with pytest.raises(InputError, match="is a pipe"):
        text_of(Path(f"/dev/fd/{ends[0]}"))
    for end in ends:
        os.close(end)
