import pickle
import random
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from viscoref.core.errors import RecordError, ResourceError
from viscoref.core.files import remove
from viscoref.corpora import picture_files
from viscoref.corpora.picture_files import PictureFile, zipped_files
from viscoref.pipelines.data.picture_routes import from_storage, from_the_driver
from viscoref.pipelines.runtime.storage import Storage, note_submitted_files

CONTENTS = {f"fotos/café {size}.jpg": random.Random(size).randbytes(size) * 2 for size in (0, 1, 900, 70_000)}


@pytest.fixture
def head(tmp_path, monkeypatch):
    monkeypatch.setenv("VISCOREF_SUBMITTED_FILES", "")
    (tmp_path / "head").mkdir()
    return tmp_path / "head"


def zipped(path, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in CONTENTS.items():
            # This puts a field before the data that the zip's directory doesn't have.
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(content)
    return list(zipped_files(path))


def submit(head, storage):
    originals = {path: storage / path.name for path in head.iterdir()}
    for path, original in originals.items():
        original.put(path)
    note_submitted_files(originals, head.parent / "originals.json")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_worker_reads_submitted_and_downloaded_pictures_from_the_storage_alone(head, tmp_path, method):
    storage, content = Storage.at(tmp_path / "storage"), max(CONTENTS.values(), key=len)
    (head / "loose.jpg").write_bytes(content)
    files = [PictureFile.loose(head / "loose.jpg"), *zipped(head / "own.zip", method)]
    submit(head, storage / "files")
    files += zipped(head / "downloaded.zip", method)

    sent = pickle.dumps(list(map(from_storage(files, head, storage / "zips"), files)))
    remove(head)
    routes = pickle.loads(sent)
    assert [route() for route in routes] == [content, *CONTENTS.values(), *CONTENTS.values()]
    assert len(sent) < 5000 and len((storage / "zips").sizes()) == 1
    # No fault of the picture's, so it isn't rejected.
    storage.remove()
    with pytest.raises(ResourceError, match=r"loose\.jpg can't be used"):
        routes[0]()


def test_a_zip_is_uploaded_once_and_never_for_a_few_pictures(head, tmp_path):
    files, uploads = zipped(head / "downloaded.zip"), Storage.at(tmp_path / "zips")
    content = CONTENTS[files[-1].member]
    assert from_storage(files[-1:], head, uploads)(files[-1])() == content and not uploads.sizes()

    from_storage(files, head, uploads)
    (upload,) = uploads.folder.iterdir()
    before = upload.stat().st_ino
    for wanted in (files, files[-1:]):
        route = from_storage(wanted, head, uploads)(files[-1])
        assert route() == content and content not in pickle.dumps(route) and upload.stat().st_ino == before


@pytest.mark.parametrize("fault", ["damaged", "header", "password", "too large", "gone"])
def test_a_bad_picture_has_the_same_reason_by_every_route(head, tmp_path, monkeypatch, fault):
    path = head / "own.zip"
    zipped(head / "good.zip")
    content = bytearray((head / "good.zip").read_bytes())
    header, entry = content.rindex(b"PK\3\4"), content.rindex(b"PK\1\2")
    if fault == "too large":
        monkeypatch.setattr(picture_files, "MAX_PICTURE_BYTES", 1000)
    elif fault != "gone":
        content[{"damaged": header + 5000, "header": header, "password": entry + 8}[fault]] ^= 1
    path.write_bytes(content)
    file = PictureFile("one", str(path), "gone.jpg", "") if fault == "gone" else list(zipped_files(path))[-1]
    submit(head, Storage.at(tmp_path / "files"))

    reasons = set()
    stored = from_storage([file], head, Storage.at(tmp_path / "zips"))(file)
    for route in (stored, from_the_driver(head, file), lambda: file.read(head)):
        with pytest.raises(RecordError) as raised:
            route()
        reasons.add(str(raised.value))
    assert len(reasons) == 1 and file.place in reasons.pop()


def test_threads_take_turns_at_a_zip(head, monkeypatch):
    """Python 3.12 and 3.13 misread it otherwise. This shows the overlap on any version."""
    files, reading, most, read = zipped(head / "own.zip") * 4, [], [], zipfile.ZipFile.read

    def watched(archive, name):
        reading.append(name)
        time.sleep(0.005)
        most.append(len(reading))
        reading.pop()
        return read(archive, name)

    monkeypatch.setattr(zipfile.ZipFile, "read", watched)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda file: file.read(head), files)) == [*CONTENTS.values()] * 4
    assert max(most) == 1
