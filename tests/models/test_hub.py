import os
import subprocess
import sys

import pytest
import torch

from tests.models.tiny import SETTINGS, save_tiny_bert, save_tiny_picture_encoder, tiny_settings
from viscoref.core.errors import DownloadError
from viscoref.core.files import write_json
from viscoref.core.model_info import CorefInfo
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.vision.picture_encoder import PictureEncoder

FIRST_USE = f"""
from transformers import AutoConfig
from viscoref.models.encoders.loading import read_tokenizer
from viscoref.models.hub import load_pretrained

load_pretrained(AutoConfig.from_pretrained, {SETTINGS.train_coref.encoder!r})
print(*load_pretrained(read_tokenizer, {SETTINGS.train_coref.encoder!r}).tokenize("is it sunny"))
"""


def test_the_vocabulary_is_fetched_when_only_the_configuration_is_cached(tmp_path):
    empty_cache = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
    done = subprocess.run(
        [sys.executable, "-c", FIRST_USE], cwd=tmp_path, env=empty_cache, capture_output=True, text=True
    )
    assert done.stdout == "is it sunny\n", done.stderr


def test_an_encoder_with_no_vocabulary_is_refused(tmp_path):
    settings = tiny_settings(SETTINGS.train_coref, save_tiny_bert(tmp_path))
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(DownloadError, match="no vocabulary"):
        VisCoref.untrained(CorefInfo(synthetic=True, detect=SETTINGS.detect, settings=settings, negatives=[]))


def test_code_that_a_pretrained_models_files_name_is_not_offered(tmp_path, monkeypatch):
    save_tiny_picture_encoder(tmp_path)
    (tmp_path / "custom.py").touch()
    custom = {"image_processor_type": "Custom", "auto_map": {"AutoImageProcessor": "custom.Custom"}}
    write_json(tmp_path / "preprocessor_config.json", custom)
    monkeypatch.setattr("builtins.input", lambda _: pytest.fail("it asked whether to run the code"))
    with pytest.raises(DownloadError, match="custom code"):
        PictureEncoder(str(tmp_path), torch.device("cpu"))
