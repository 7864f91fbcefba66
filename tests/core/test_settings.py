from pathlib import Path

import pytest
from ruamel.yaml import YAML

from viscoref.core import settings as settings_module
from viscoref.core.errors import SettingsError
from viscoref.core.files import write_json
from viscoref.core.model_info import CorefInfo, read_info
from viscoref.core.params import load_settings

PARAMS = Path(__file__).parents[2] / "params.yaml"
REMOVED = object()


@pytest.fixture
def load_with(tmp_path):
    def load(name, value):
        settings = section = YAML(typ="safe").load(PARAMS)
        *sections, key = name.split(".")
        for step in sections:
            section = section[step]
        if value is REMOVED:
            del section[key]
        else:
            section[key] = value
        YAML(typ="safe").dump(settings, tmp_path / "params.yaml")
        return load_settings(tmp_path / "params.yaml")

    return load


def test_a_variant_changes_only_what_it_names(load_with):
    settings = load_with("variants.coref.blind", {"visual_weight": 0, "layers": None})
    changed = settings.train_coref.model_copy(update={"visual_weight": 0.0, "layers": None})
    assert settings.coref_variant("blind") == changed


def test_a_variant_takes_only_the_settings_of_its_own_system(load_with):
    settings = load_with("train_dialog.recurrent_width", 7)
    assert settings.dialog_variant("lf").recurrent_width == 7
    assert "recurrent_width" not in settings.dialog_variant("main").identity
    assert "mask_share" not in settings.dialog_variant("lf").identity


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("train_coref.stepz", 5, "unknown setting train_coref.stepz; did you mean steps?"),
        ("variants.coref.own", {"pointer_share": 1, "self_training_share": 0.5}, "set pointer_share below 1"),
        ("acquire.demo.sed", 5, "unknown setting acquire.demo.sed; did you mean seed?"),
        ("xyzzy", 5, "unknown setting xyzzy; remove it"),
        ("variants.dialog.main", {"stepz": 5}, "variants.dialog.main.stepz; did you mean steps?"),
        ("variants.coref.unused", {"steps": 0}, "variants.coref.unused.steps is 0"),
        ("run.coref", ["mian"], "variants.coref has no 'mian'"),
        ("train_dialog.steps", REMOVED, "train_dialog.steps is missing"),
        ("train_dialog.steps", True, "train_dialog.steps is True"),
        ("train_dialog.learning_rate", float("nan"), "train_dialog.learning_rate is nan"),
        ("train_coref.visual_weight", 1.5, "less than or equal to 1"),
        ("analyse.backend", "spacy", "'lexicon'"),
        ("select.min_pronouns", 99, "select: min_pronouns must not exceed max_pronouns"),
        ("train_coref.system", "fine-tuned", "train_coref.system: 'fine-tuned' is not one of fine_tuned"),
        ("variants.coref.main", {"glove": "words.txt"}, "main.glove is for the system end_to_end"),
        ("train_dialog", None, "train_dialog is None, but it should be a section of settings"),
        ("select", None, "select is None, but it should be a section of settings"),
    ],
)
def test_a_bad_setting_gets_one_line_that_names_it(name, value, cause, load_with):
    with pytest.raises(SettingsError) as caught:
        load_with(name, value)
    (line,) = str(caught.value).splitlines()
    assert line.startswith("params.yaml: ") and cause in line


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding, tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS.read_text(), encoding=encoding, newline="\r\n")
    assert load_settings(tmp_path / "params.yaml") == load_settings(PARAMS)


def test_an_exponent_needs_no_decimal_point(load_with, tmp_path):
    load_with("train_coref.learning_rate", 0.987)
    path = tmp_path / "params.yaml"
    path.write_text(path.read_text().replace("0.987", "1e-5"))
    assert load_settings(path).train_coref.learning_rate == 0.00001


@pytest.mark.parametrize(
    "content", [b"", b"- a list", b"run: [", b"format: 1\nformat: 1", b"\tformat: 1", b"profile: caf\xe9"]
)
def test_a_file_that_holds_no_settings_gets_one_line(content, tmp_path):
    (tmp_path / "params.yaml").write_bytes(content)
    with pytest.raises(SettingsError, match=r"^params\.yaml[^\n]*$"):
        load_settings(tmp_path / "params.yaml")


def test_former_names_load_from_params_and_from_saved_models(load_with, tmp_path, monkeypatch):
    monkeypatch.setattr(settings_module, "FORMER_SETTINGS", {"iterations": "steps", "momentum": None})
    settings = load_with("variants.coref.main", {"iterations": 7, "momentum": 0.9})
    assert settings.coref_variant("main").steps == 7

    info = CorefInfo(synthetic=True, detect=settings.detect, settings=settings.train_coref, negatives=[])
    stored = info.model_dump()
    stored["settings"] |= {"iterations": stored["settings"].pop("steps"), "long_forgotten": 1}
    write_json(tmp_path / "model.json", stored)
    assert read_info(tmp_path, CorefInfo) == info
