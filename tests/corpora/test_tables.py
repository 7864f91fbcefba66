from dataclasses import replace

import pytest

from viscoref.core.errors import InputError
from viscoref.corpora.records import string_id
from viscoref.corpora.strings import FreshStrings, StoredStrings
from viscoref.corpora.tables import ANALYSES, SHARD_ROWS, STRINGS, shards
from viscoref.english.lexicon import LexiconAnalyser


def test_shards_keep_every_record_in_order(tmp_path):
    rows = [{"id": number, "text": str(number)} for number in range(SHARD_ROWS + 1)]
    assert STRINGS.write_shards(tmp_path, "part", iter(rows)) == len(rows)
    assert [path.name for path in shards(tmp_path)] == ["part-00000.parquet", "part-00001.parquet"]
    assert list(STRINGS.read_folder(tmp_path)) == rows


def test_another_version_or_a_damaged_file_is_refused(tmp_path):
    path = tmp_path / "part.parquet"
    replace(STRINGS, version=99).write(path, [])
    with pytest.raises(InputError, match="has format strings/99"):
        STRINGS.read(path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="missing or damaged"):
        STRINGS.read(path)


def test_training_and_prediction_look_up_the_same_analyses(tmp_path):
    texts = {string_id(text): text for text in ("is it his dog", "", "a red bus", "yes")}
    fresh, ids = FreshStrings(texts, LexiconAnalyser()), list(texts)
    rows = [
        {"id": one, "text": text, **vars(found)}
        for one, (text, found) in zip(ids, fresh.lookup(ids), strict=True)
    ]
    ANALYSES.write(tmp_path / "a.parquet", rows[:2])
    ANALYSES.write(tmp_path / "b.parquet", rows[2:])
    stored = StoredStrings(tmp_path)
    assert stored.lookup(ids[::-1]) == fresh.lookup(ids[::-1])
    for unknown in (0, 2**63 - 1):
        with pytest.raises(InputError, match="doesn't match"):
            stored.lookup([unknown])
