import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel

from tests.models.tiny import SETTINGS, save_tiny_bert, save_tiny_detector, save_tiny_picture_encoder
from viscoref.core.errors import ViscorefError
from viscoref.models import gpu
from viscoref.models.vision.load import load_detector
from viscoref.models.vision.picture_encoder import PictureEncoder

CPU = torch.device("cpu")
CAT = Image.fromarray(skimage.data.chelsea())


def test_embeddings_are_the_librarys_pooling_of_the_picture_and_of_each_boxs_patches(tmp_path):
    folder = save_tiny_picture_encoder(tmp_path)
    encoder = PictureEncoder(str(folder), CPU)
    [embeddings] = encoder.embed([encoder.pixels_of(CAT)], [np.array([[0.5, 0, 1, 0.25]], np.float32)])
    network = SiglipVisionModel.from_pretrained(folder)
    with torch.no_grad():
        found = network(**AutoImageProcessor.from_pretrained(folder)(CAT, return_tensors="pt"))
        # The picture has four rows of four patches.
        expected = torch.cat([found.pooler_output, network.head(found.last_hidden_state[:, 2:4])])
    np.testing.assert_allclose(embeddings, torch.nn.functional.normalize(expected), atol=2e-3)


def test_on_a_gpus_path_it_shares_the_detectors_batches(tmp_path, monkeypatch):
    models = {
        "model": save_tiny_detector(tmp_path / "a", "detr"),
        "picture_encoder": save_tiny_picture_encoder(tmp_path / "b"),
    }
    settings = SETTINGS.detect.model_copy(
        update={name: str(one) for name, one in models.items()} | {"short_side": 64}
    )
    monkeypatch.setattr(gpu, "_WITHOUT_PADDING", ())
    detector, sizes = load_detector(settings, CPU), []
    encoder, pictures = detector._encoder, [CAT.rotate(40 * turn) for turn in range(5)]
    encoder._network.register_forward_hook(lambda _, __, found: sizes.append(len(found.last_hidden_state)))
    found = detector.detect(pictures)
    assert sizes == [4, 4]
    for picture, regions in zip(pictures, found, strict=True):
        [alone] = encoder.embed([encoder.pixels_of(picture)], [regions.boxes])
        np.testing.assert_allclose(regions.view, alone, atol=2e-3)


def test_a_model_of_another_kind_is_refused(tmp_path):
    with pytest.raises(ViscorefError, match=r"detect\.picture_encoder"):
        PictureEncoder(str(save_tiny_bert(tmp_path)), CPU)
