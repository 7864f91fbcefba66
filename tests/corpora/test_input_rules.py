"""What holds for every reader: however a file was saved it reads the same, and damage is never a crash."""

import gzip
import io
import json
import random
import zipfile

import pytest

from tests.corpora import samples
from viscoref.core.errors import InputError
from viscoref.core.rejects import Rejection
from viscoref.corpora.own_dialogs import open_dialogs
from viscoref.corpora.predictions import read_coref_predictions, read_ranks
from viscoref.corpora.records import Dialog
from viscoref.corpora.tables import COREF_DIALOGS, DIALOGS, RELEVANCE
from viscoref.corpora.visdial import read_relevance
from viscoref.corpora.vispro import read_vd_ref, read_vispro


def read_dialogs(path):
    file = open_dialogs(path)
    records = list(file.records())
    strings = set(file.used_strings().values())
    assert all({found.caption, *found.turns} <= strings for found in records if isinstance(found, Dialog))
    return records


# The reader, the file's top-level values, and the table that ingest stores its records in.
FORMATS = {
    "visdial": (read_dialogs, [samples.visdial()], DIALOGS),
    "own": (read_dialogs, [samples.own_dialog(), {"turns": ["Who's there?", "Zoë"]}], DIALOGS),
    "vispro": (lambda path: read_vispro(path, True), [samples.vispro(), samples.vispro("2")], COREF_DIALOGS),
    "vd-ref": (read_vd_ref, [samples.vd_ref(1), samples.vd_ref(2)], COREF_DIALOGS),
    "relevance": (read_relevance, [samples.relevance()], RELEVANCE),
    "ranks": (read_ranks, [samples.ranks()], None),
    "clusters": (read_coref_predictions, [samples.coref_prediction(), samples.coref_prediction("2")], None),
}
every_format = pytest.mark.parametrize(("read", "values", "table"), FORMATS.values(), ids=FORMATS)

ODD_VALUES = [None, True, -1, 2**70, 1.5, float("nan"), "", "x", "9" * 5000, "\ud83d", [], [[]], [None], {}]


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/inner.json", content)
        archive.writestr("__MACOSX/folder/._inner.json", b"\0")
    return stream.getvalue()


def ids_as_strings(value):
    if isinstance(value, dict):
        return {key: str(part) if key.endswith("id") else ids_as_strings(part) for key, part in value.items()}
    return list(map(ids_as_strings, value)) if isinstance(value, list) else value


def as_someone_saves(values, rng):
    indent, ascii_only = rng.choice([None, 2, "\t"]), rng.random() < 0.5
    values = rng.choice([values, ids_as_strings(values)])
    text = rng.choice(["\n", "\n\n", " \n  "]).join(
        json.dumps(value, indent=indent, ensure_ascii=False, sort_keys=ascii_only) for value in values
    )
    text = rng.choice(["", "\n"]) + text.replace("'", rng.choice("'\u2019")) + rng.choice(["", "\n", "\n\n"])
    if ascii_only:
        text = "".join(letter if letter.isascii() else f"\\u{ord(letter):04x}" for letter in text)
    text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]))
    return rng.choice([bytes, gzip.compress, zipped])(content)


def spoilt(value, rng):
    """A copy with one part, at any depth, removed or replaced."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.05:
        return rng.choice(ODD_VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(min(len(value), 6)))
    if rng.random() < 0.05:
        del copy[key]
    else:
        copy[key] = spoilt(value[key], rng)
    return copy


def read_or_refuse(read, path, table):
    try:
        records = list(read(path))
    except InputError as error:
        assert str(path) in str(error) and "\n" not in str(error)
        return "refused"
    good = [record for record in records if not isinstance(record, Rejection)]
    if table:
        table.write(path.with_suffix(".parquet"), good)
        assert table.read(path.with_suffix(".parquet")) == good
    for rejection in (record for record in records if isinstance(record, Rejection)):
        assert f"{rejection.place}{rejection.reason}".isprintable()
    return "read" if good == records else "rejected"


@every_format
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, values, table, tmp_path):
    clean = list(read(samples.save_lines(tmp_path / "clean.json", values)))
    assert len(clean) >= 2 and not any(isinstance(record, Rejection) for record in clean)
    path = tmp_path / "mes données (1).JSON"
    for seed in range(40):
        path.write_bytes(as_someone_saves(values, random.Random(seed)))
        assert list(read(path)) == clean, seed


@every_format
def test_an_odd_value_is_read_and_stored_or_else_refused(read, values, table, tmp_path):
    path, outcomes = tmp_path / "spoilt.jsonl", set()
    for seed in range(200):
        path.write_text("\n".join(map(json.dumps, [*values[:-1], spoilt(values[-1], random.Random(seed))])))
        outcomes.add(read_or_refuse(read, path, table))
    assert outcomes > {"read"}


@every_format
def test_damaged_bytes_are_never_a_crash(read, values, table, tmp_path):
    path, outcomes = tmp_path / "damaged.jsonl", set()
    for seed in range(100):
        rng = random.Random(seed)
        content = bytearray(as_someone_saves(values, rng))
        if rng.random() < 0.3:
            del content[rng.randrange(len(content)) :]
        else:
            content[rng.randrange(len(content))] = rng.randrange(256)
        path.write_bytes(content)
        outcomes.add(read_or_refuse(read, path, table))
    assert outcomes >= {"read", "refused"}


@every_format
@pytest.mark.parametrize("content", [None, b"", b" \r\n", b"\xef\xbb\xbf", "caf\xe9 {}".encode("latin-1")])
def test_a_missing_empty_or_undecodable_file_is_refused(read, values, table, content, tmp_path):
    path = tmp_path / "bad.jsonl"
    if content is not None:
        path.write_bytes(content)
    assert read_or_refuse(read, path, table) == "refused"
