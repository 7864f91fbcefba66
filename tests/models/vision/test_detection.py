"""The Hugging Face back end, and what both back ends share."""

import json
import socket
import ssl
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file

from tests.models.tiny import save_tiny_detector
from viscoref.core.errors import InputError, ResourceError, SettingsError
from viscoref.core.files import read_json, write_json
from viscoref.core.settings import DetectSettings
from viscoref.corpora.coco import CLASS_IDS, CLASS_NAMES
from viscoref.models.vision.detector import Detections, to_regions
from viscoref.models.vision.load import fetch_detector, load_detector

CPU = torch.device("cpu")
CAT = Image.fromarray(skimage.data.chelsea())
ARRAYS = ("boxes", "scores", "classes", "class_probabilities", "features", "picture_vector")


def settings(model="facebook/detr-resnet-50", short_side=256):
    return DetectSettings(
        backend="huggingface",
        model=str(model),
        weights=None,
        short_side=short_side,
        label_threshold=0.7,
        max_rejected_share=0.0,
    )


@pytest.fixture(scope="module")
def detr():
    """The real model, loaded from the cache while every attempt to reach the network is noted."""
    fetch_detector(settings())
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise OSError("no network in this test")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", refuse)
        # A connection kept alive from the download would need no `connect`.
        for method in ("connect", "connect_ex", "send", "sendall"):
            patch.setattr(socket.socket, method, refuse)
        patch.setattr(ssl.SSLSocket, "send", refuse)
        fetch_detector(settings())
        detector = load_detector(settings(), CPU)
        (cat,) = detector.detect([CAT])
    return SimpleNamespace(detector=detector, cat=cat, attempts=attempts)


def library_detections(detector, picture, size):
    inputs = detector.processor(picture, size=size, return_tensors="pt")
    with torch.inference_mode():
        output = detector.network(**inputs)
    (found,) = detector.processor.post_process_object_detection(output, threshold=0, target_sizes=[(1, 1)])
    best = found["scores"].argsort(descending=True, stable=True)[:36]
    return (
        found["boxes"][best].clamp(0, 1).numpy(),
        found["scores"][best].numpy(),
        found["labels"][best].numpy(),
    )


def test_a_cached_model_needs_no_network(detr):
    assert detr.attempts == []


def test_it_finds_the_cat(detr):
    assert detr.cat.labels == [CLASS_IDS["cat"]]
    assert detr.cat.classes[0] == detr.cat.class_probabilities[0].argmax() == CLASS_IDS["cat"]
    assert np.prod(detr.cat.boxes[0, 2:] - detr.cat.boxes[0, :2]) > 0.6


def test_shapes_and_types(detr):
    assert {name: (getattr(detr.cat, name).shape, getattr(detr.cat, name).dtype) for name in ARRAYS} == {
        "boxes": ((36, 4), np.float32),
        "scores": ((36,), np.float32),
        "classes": ((36,), np.int16),
        "class_probabilities": ((36, 91), np.float16),
        "features": ((36, 2048), np.float16),
        "picture_vector": ((2048,), np.float16),
    }
    probabilities = detr.cat.class_probabilities.astype(np.float32)
    assert probabilities.sum(1) == pytest.approx(1, abs=2e-3)
    assert probabilities[np.arange(36), detr.cat.classes] == pytest.approx(detr.cat.scores, abs=1e-3)
    assert probabilities[-1].argmax() == 0


def test_detr_agrees_with_the_library(detr):
    boxes, scores, classes = library_detections(
        detr.detector, CAT, {"shortest_edge": 256, "longest_edge": 427}
    )
    assert detr.cat.scores == pytest.approx(scores, abs=1e-4)
    assert detr.cat.boxes[:5] == pytest.approx(boxes[:5], abs=1e-4)
    assert list(detr.cat.classes[:5]) == list(classes[:5])


@pytest.mark.parametrize("pictures_per_pass", [1, 2])
def test_batch_mates_change_nothing(detr, monkeypatch, pictures_per_pass):
    monkeypatch.setattr(detr.detector, "pictures_per_pass", pictures_per_pass)
    mirrored, _, cat = detr.detector.detect([ImageOps.mirror(CAT), CAT.resize((20, 400)), CAT])
    assert not np.allclose(mirrored.boxes[0], cat.boxes[0], atol=0.05)
    for name in ARRAYS:
        np.testing.assert_allclose(getattr(cat, name), getattr(detr.cat, name), atol=1e-3, rtol=2e-3)


def assert_batches_as_on_a_gpu_change_nothing(detector, monkeypatch):
    sizes = [(451, 300), (301, 407), (500, 130), (433, 300), (310, 400)]
    pictures, passes, find = [CAT.resize(size) for size in sizes], [], detector.find
    alone = detector.detect(pictures)
    monkeypatch.setattr(detector, "pictures_per_pass", 3)
    monkeypatch.setattr(detector, "fixes_shapes", True)
    monkeypatch.setattr(detector, "find", lambda *batch: passes.append(batch[1]) or find(*batch))
    for ours, expected in zip(detector.detect(pictures), alone, strict=True):
        assert ours.scores == pytest.approx(expected.scores, abs=1e-4)
        assert ours.boxes[0] == pytest.approx(expected.boxes[0], abs=1e-3)
        np.testing.assert_allclose(ours.picture_vector, expected.picture_vector, atol=1e-3, rtol=2e-3)
    return passes


def test_a_full_gpu_gets_one_line_in_a_pass_and_while_loading(detr, monkeypatch):
    def fail(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(detr.detector, "find", fail)
    with pytest.raises(ResourceError, match="too little free memory"):
        detr.detector.detect([CAT])
    monkeypatch.setattr(type(detr.detector.network), "to", fail)
    with pytest.raises(ResourceError, match="too little free memory"):
        load_detector(settings(), CPU)


def test_pictures_of_different_shapes_share_a_pass(detr, monkeypatch):
    monkeypatch.setattr(detr.detector, "settings", settings(short_side=96))
    monkeypatch.setattr(detr.detector, "long_side", 160)
    monkeypatch.setattr(detr.detector, "size", {"shortest_edge": 96, "longest_edge": 160})
    passes = assert_batches_as_on_a_gpu_change_nothing(detr.detector, monkeypatch)
    assert [len(shapes) for shapes in passes] == [3, 3, 3] and len(set(passes[0])) == 3


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_only_a_backbone_that_can_ignore_margins_is_given_any(tmp_path, monkeypatch, activation):
    config = read_json(save_tiny_detector(tmp_path, "conditional_detr") / "config.json")
    config["backbone_config"]["hidden_act"] = activation
    write_json(tmp_path / "config.json", config)
    detector = load_detector(settings(tmp_path, short_side=96), CPU)
    for name, weight in detector.network.state_dict().items():
        if weight.dim() > 1:
            torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
        elif "backbone" in name and name.endswith("bias"):
            weight.fill_(0.5)
    passes = assert_batches_as_on_a_gpu_change_nothing(detector, monkeypatch)
    assert len(passes) == {"relu": 3, "silu": 5}[activation]


def test_no_pictures_and_tiny_pictures(detr):
    assert detr.detector.detect([]) == []
    assert [
        len(found.boxes) for found in detr.detector.detect([CAT.resize((1, 1)), CAT.resize((3, 60))])
    ] == [36, 36]


def test_features_come_from_under_the_box_and_missing_rows_are_the_whole_picture():
    feature_map = torch.zeros(2, 4, 8)
    feature_map[0, :, :4] = feature_map[1, :, 4:] = 1
    boxes = torch.tensor([[0.6, 0, 1.2, 1], [0, 0, 0.4, 1]])
    found = Detections(
        boxes, torch.tensor([0.5, 0.9]), torch.tensor([1, 17]), torch.eye(91)[[1, 17]], feature_map
    )
    regions = to_regions(found, height=128, width=256, label_threshold=0.7)
    assert regions.labels == [17]
    assert regions.features.tolist() == [[1, 0], [0, 1]] + [[0.5, 0.5]] * 34
    assert regions.picture_vector.tolist() == [0.5, 0.5]
    assert regions.boxes[1, 2] == 1
    assert regions.boxes[2:].tolist() == [[0, 0, 1, 1]] * 34
    assert regions.classes.tolist() == regions.class_probabilities.argmax(1).tolist() == [17, 1] + [0] * 34
    assert not regions.scores[2:].any()


def test_labels_count_detections_beyond_the_kept_rows():
    classes = torch.tensor([3] * 39 + [1])
    scores = torch.linspace(1, 0.8, 40)
    found = Detections(torch.ones(40, 4), scores, classes, torch.eye(91)[classes], torch.ones(1, 2, 2))
    assert to_regions(found, height=64, width=64, label_threshold=0.7).labels == [1, 3]


@pytest.mark.parametrize("model_type", ["conditional_detr", "rt_detr", "rt_detr_v2", "d_fine"])
def test_sigmoid_heads_agree_with_the_library(tmp_path, model_type):
    detector = load_detector(settings(save_tiny_detector(tmp_path, model_type), short_side=100), CPU)
    # Fresh heads give every query nearly the same scores, and ties have no agreed order.
    for name, weight in detector.network.named_parameters():
        if weight.dim() > 1 and "backbone" not in name:
            torch.nn.init.kaiming_normal_(weight, nonlinearity="linear")
    (found,) = detector.detect([CAT])
    size = (
        {"shortest_edge": 100, "longest_edge": 167}
        if "conditional" in model_type
        else {"height": 96, "width": 96}
    )
    boxes, scores, outputs = library_detections(detector, CAT, size)
    assert found.scores == pytest.approx(scores, abs=1e-4)
    assert found.boxes[:3] == pytest.approx(boxes[:3], abs=1e-3)
    assert list(found.classes[:3]) == [list(CLASS_NAMES)[output] for output in outputs[:3]]
    assert found.features.shape == (36, 32)
    assert found.class_probabilities.astype(np.float32).sum(1) == pytest.approx(1, abs=2e-3)
    assert found.class_probabilities[:, CLASS_IDS["couch"]].any()


def test_unusable_models_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        fetch_detector(settings(tmp_path))
    with pytest.raises(SettingsError, match="backend: torchvision"):
        fetch_detector(settings("retinanet_resnet50_fpn"))
    with pytest.raises(SettingsError, match="no COCO class"):
        load_detector(settings(save_tiny_detector(tmp_path, "detr", ["table", "table rotated"])), CPU)
    with pytest.raises(SettingsError, match="100 queries; raise it"):
        load_detector(settings(save_tiny_detector(tmp_path, "rt_detr"), short_side=64), CPU)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "yolos"}))
    with pytest.raises(SettingsError, match="is a yolos model"):
        fetch_detector(settings(tmp_path))


def test_damaged_weights_are_refused(tmp_path):
    path = save_tiny_detector(tmp_path, "detr") / "model.safetensors"
    state = {name: weight.clone() for name, weight in load_file(path).items()}
    save_file(state | {"class_labels_classifier.bias": torch.full((81,), torch.nan)}, path)
    with pytest.raises(InputError, match="gives NaN"):
        load_detector(settings(tmp_path), CPU).detect([CAT])
    save_file({name: weight for name, weight in state.items() if "classifier" not in name}, path)
    with pytest.raises(InputError, match="no weights that fit class_labels_classifier"):
        load_detector(settings(tmp_path), CPU)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match="is damaged"):
        load_detector(settings(tmp_path), CPU)


def test_importing_the_loader_loads_no_torch():
    check = "import sys, viscoref.models.vision.load; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
