import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import onnx
import pytest

from tests.models.coref.test_pointer import network
from tests.models.encoders.test_families import encoder, every_family  # noqa: F401
from tests.models.tiny import save_tiny_bert
from viscoref import Dialog, Resolver
from viscoref.dialogs.dialog import turns_of
from viscoref.models.coref import pointer_export
from viscoref.models.coref.pointer import exported
from viscoref.resolving.links import pronouns_in
from viscoref.resolving.loading import LoadedResolver

TURNS = ["User: The man with the dog.", "Assistant: yes", "User: is he wet? is it wet?"]
DIALOGS = [Dialog([*TURNS * (1 + number % 9), f"Assistant: {number}, his tail"]) for number in range(12)]
HEAVY = {"apache_beam", "dvc", "mlflow", "ray"}


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return lambda: sorted(tmp_path.glob("cache/viscoref/onnx/*.onnx"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    network(save_tiny_bert(tmp_path_factory.mktemp("bert"))).save(folder)
    return folder


@every_family
def test_the_export_scores_windows_of_any_length_as_torch_does(family, encoder, tmp_path):  # noqa: F811
    trained = network(encoder(family)).eval()
    trained.save(tmp_path / "model")
    loaded = LoadedResolver.saved(tmp_path / "model")
    assert loaded.exported
    for turns in (turns_of(Dialog(["a dog, it"])), turns_of(DIALOGS[8])):
        windows = loaded.reader.maker.windows(turns, pronouns_in(turns))
        assert windows == trained.pointer.maker.windows(turns, pronouns_in(turns))
        for window in windows:
            for ours, wanted in zip(
                loaded.reader.score(window)[1:], trained.pointer.score(window)[1:], strict=True
            ):
                assert ours.shape == wanted.shape and (ours - wanted).std() < 0.15 * wanted.std()


def test_an_encoder_of_another_family_stays_in_torch(model, monkeypatch, exports):
    monkeypatch.setattr(pointer_export, "TESTED_FAMILIES", ())
    assert len(Resolver(model).resolve(Dialog(TURNS)).pronouns) == 2 and not exports()


def test_no_product_of_bytes_can_overflow(model, exports):
    Resolver(model)
    tensors = map(onnx.numpy_helper.to_array, onnx.load(exports()[0]).graph.initializer)
    assert 2 * 255 * max(abs(one.astype(int)).max() for one in tensors if one.dtype == np.int8) < 2**15


def test_a_result_depends_on_neither_the_batch_nor_the_threads_nor_the_cache(model, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = list(map(Resolver(model).resolve, DIALOGS))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    resolver = Resolver(model)
    assert resolver.resolve_all(DIALOGS[::-1]) == alone[::-1]
    assert list(map(resolver.resolve, DIALOGS)) == alone


def test_a_damaged_export_is_made_again_and_other_weights_get_their_own(
    model, exports, tmp_path, monkeypatch
):
    expected = Resolver(model).resolve(Dialog(TURNS))
    [first] = exports()
    whole = first.read_bytes()
    first.write_bytes(whole[: len(whole) // 2])
    assert Resolver(model).resolve(Dialog(TURNS)) == expected and first.stat().st_size == len(whole)

    monkeypatch.setattr(exported, "_KEPT_EXPORTS", 1)
    other = network(save_tiny_bert(tmp_path / "bert"))
    other.span_pointer.no_phrase.bias.data += 5
    other.save(tmp_path / "other")
    assert Resolver(tmp_path / "other").resolve(Dialog(TURNS)) != expected
    assert len(exports()) == 1 and not first.exists()


def test_a_cache_that_cannot_be_written_only_costs_time(model, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.warns(UserWarning, match="each start will be slow"):
        found = Resolver(model).resolve(Dialog(TURNS))
    (tmp_path / "cache").unlink()
    assert found == Resolver(model).resolve(Dialog(TURNS))


def test_of_two_first_commands_only_one_imports_torch_and_neither_the_pipelines_libraries(model, tmp_path):
    (tmp_path / "chat.txt").write_text("\n".join(TURNS))
    command = [sys.executable, "-X", "importtime", "-m", "viscoref", "resolve", "chat.txt", "--model", model]

    def run(_):
        done = subprocess.run([*command, "--json"], cwd=tmp_path, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        return json.loads(done.stdout), imported & {*HEAVY, "torch", "transformers"}

    with ThreadPoolExecutor() as pool:
        results, imported = zip(*pool.map(run, range(2)), strict=True)
    assert sorted(imported, key=len) == [set(), {"torch", "transformers"}]
    assert results == (asdict(Resolver(model).resolve(Dialog(TURNS))),) * 2


def test_onnx_runtimes_telemetry_is_switched_off(model, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    Resolver(model)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
