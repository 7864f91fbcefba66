"""The torchvision back end, on random weights in local files. Nothing here may download."""

import socket

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image, ImageOps
from safetensors.torch import save_file
from torchvision.models import WeightsEnum, get_model, get_model_weights
from torchvision.transforms.functional import to_tensor

from viscoref.core.errors import InputError, SettingsError
from viscoref.core.settings import DetectSettings
from viscoref.corpora.coco import CLASS_NAMES
from viscoref.models.vision.anchored import SCORE_FLOOR
from viscoref.models.vision.load import fetch_detector, load_detector
from viscoref.models.vision.weights import TORCHVISION_MODELS

CPU = torch.device("cpu")
CAT = Image.fromarray(skimage.data.chelsea())


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*address, **_):
        pytest.fail(f"tried to reach {address}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def settings(model, weights):
    return DetectSettings(
        backend="torchvision",
        model=model,
        weights=weights and str(weights),
        short_side=70,
        label_threshold=0.0,
        max_rejected_share=0.0,
    )


def random_state(model):
    """Weights with distinct scores for COCO's classes only, and variances so small that epsilon matters."""
    torch.manual_seed(0)
    state = get_model(model, weights=None, weights_backbone=None).state_dict()
    state["backbone.body.bn1.running_var"].fill_(1e-5)
    state["backbone.body.bn1.weight"].fill_(3e-3)
    unused = [slot for slot in range(91) if slot not in CLASS_NAMES]
    for name, weight in state.items():
        if name.endswith("bn3.weight"):
            weight.fill_(0.1)
        elif name.endswith(("cls_logits.weight", "cls_score.weight")):
            weight.mul_(3)
        elif name.endswith(("classification_head.cls_logits.bias", "cls_score.bias")):
            weight.view(-1, 91)[:, unused] = -50
    return state


def as_torchvision_builds_it_for_coco(model, state, monkeypatch):
    monkeypatch.setattr(WeightsEnum, "get_state_dict", lambda *_, **__: state)
    threshold = "box_score_thresh" if model.startswith("faster") else "score_thresh"
    return get_model(model, weights="COCO_V1", min_size=70, max_size=117, **{threshold: SCORE_FLOOR}).eval()


@pytest.mark.parametrize("model", TORCHVISION_MODELS)
def test_it_agrees_with_the_library(tmp_path, monkeypatch, model):
    state = random_state(model)
    path = tmp_path / ("weights.safetensors" if model.endswith("v2") else "weights.pth")
    (save_file if model.endswith("v2") else torch.save)(state, path)
    detector = load_detector(settings(model, path), CPU)
    path.unlink()
    reference = as_torchvision_builds_it_for_coco(model, state, monkeypatch)
    if model.startswith("faster"):
        # The box head's cost is in its 1,000 proposals, however small the picture.
        for network in (reference, detector.network):
            network.rpn._post_nms_top_n["testing"] = 30
    with torch.inference_mode():
        (expected,) = reference([to_tensor(CAT)])

    detector.pictures_per_pass = 2
    # The first is a little narrower than the last, and shares its pass.
    mirrored, _, found = detector.detect(
        [ImageOps.mirror(CAT).resize((420, 300)), CAT.resize((200, 4000)), CAT]
    )

    assert found.scores == pytest.approx(expected["scores"][:36].numpy(), rel=1e-3)
    assert found.scores != pytest.approx(mirrored.scores, rel=1e-3)
    assert found.labels == expected["labels"].unique().tolist()
    # Near ties may swap places, so each row is looked up.
    boxes = expected["boxes"].numpy() / (CAT.size * 2)
    for box, class_id in zip(found.boxes, found.classes, strict=True):
        assert np.abs(boxes[expected["labels"].numpy() == class_id] - box).max(1).min() < 1e-3
    assert found.features.shape == (36, 2048)
    probabilities = found.class_probabilities.astype(np.float32)
    assert probabilities.sum(1) == pytest.approx(1, abs=2e-3)
    own = probabilities[np.arange(36), found.classes]
    if model.startswith("faster"):
        assert own == pytest.approx(found.scores, rel=2e-3)
    else:
        # Before normalising, the background and the best class added up to 1.
        scale = probabilities[:, 0] + probabilities[:, 1:].max(1)
        assert own / scale == pytest.approx(found.scores, rel=5e-3)


def test_official_weights_are_found_in_torchs_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    model = "retinanet_resnet50_fpn"
    cached = tmp_path / "hub" / "checkpoints" / get_model_weights(model).DEFAULT.url.rpartition("/")[2]
    cached.parent.mkdir(parents=True)
    cached.write_bytes(b"cut short")
    fetch_detector(settings(model, None))
    with pytest.raises(InputError, match=f"{cached.name} is damaged"):
        load_detector(settings(model, None), CPU)


def test_wrong_names_and_files_are_refused(tmp_path):
    path = tmp_path / "weights.pth"
    with pytest.raises(SettingsError, match="use one of fasterrcnn_resnet50_fpn,"):
        fetch_detector(settings("ssd300_vgg16", path))
    with pytest.raises(InputError, match=r"weights\.pth is not a file"):
        fetch_detector(settings("retinanet_resnet50_fpn", path))
    for content, cause in [
        ({"a": torch.ones(1)}, "not a state_dict"),
        (torch.nn.ReLU(), "more than tensors"),
    ]:
        torch.save(content, path)
        with pytest.raises(InputError, match=cause):
            load_detector(settings("retinanet_resnet50_fpn", path), CPU)
