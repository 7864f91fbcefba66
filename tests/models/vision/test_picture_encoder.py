import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel

from tests.models.tiny import save_tiny_bert, save_tiny_picture_encoder
from viscoref.core.errors import ViscorefError
from viscoref.models.vision.picture_encoder import PictureEncoder

CPU = torch.device("cpu")
CAT = Image.fromarray(skimage.data.chelsea())


def test_embeddings_are_the_librarys_pooling_of_the_picture_and_of_each_boxs_patches(tmp_path):
    folder = save_tiny_picture_encoder(tmp_path)
    embeddings = PictureEncoder(str(folder), CPU).embed(CAT, np.array([[0.5, 0, 1, 0.25]], np.float32))
    network = SiglipVisionModel.from_pretrained(folder)
    with torch.no_grad():
        found = network(**AutoImageProcessor.from_pretrained(folder)(CAT, return_tensors="pt"))
        # The picture has four rows of four patches.
        expected = torch.cat([found.pooler_output, network.head(found.last_hidden_state[:, 2:4])])
    np.testing.assert_allclose(embeddings, torch.nn.functional.normalize(expected), atol=2e-3)


def test_a_model_of_another_kind_is_refused(tmp_path):
    with pytest.raises(ViscorefError, match=r"detect\.picture_encoder"):
        PictureEncoder(str(save_tiny_bert(tmp_path)), CPU)
