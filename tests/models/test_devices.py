"""No network leaves a tensor on the CPU when it runs on a GPU. These tests need none."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch._subclasses import FakeTensorMode
from torchvision.models import get_model
from torchvision.ops.poolers import LevelMapper

from tests.models.coref.resolving import NEGATIVES, inputs_of, sample_dialogs
from tests.models.dialog.ranking import DIALOG, PICTURE, TEXTS
from tests.models.tiny import (
    POSITIONS,
    SETTINGS,
    save_tiny_bert,
    save_tiny_box_finder,
    save_tiny_detector,
    save_tiny_picture_encoder,
    tiny_settings,
)
from viscoref.core.model_info import CorefInfo, DialogInfo
from viscoref.corpora.marked_chats import marked_chat
from viscoref.corpora.strings import FreshStrings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.base import to_device
from viscoref.models.coref import systems as resolvers
from viscoref.models.coref.targets import vispro_labels
from viscoref.models.dialog import systems as rankers
from viscoref.models.dialog.interface import Example
from viscoref.models.vision.box_finder import BoxFinder
from viscoref.models.vision.load import load_detector

CPU, IMAGE = torch.device("cpu"), Image.radial_gradient("L").convert("RGB").resize((48, 40))
COMMON = {"synthetic": True, "detect": SETTINGS.detect}
CHAT = marked_chat("1", "User: [The man|1] with [the dog|2]\nAssistant: is [he|1] wet? is [it|2] wet?")


@pytest.fixture(scope="module")
def network_and_batch(tmp_path_factory):
    encoder, dialogs = (
        save_tiny_bert(tmp_path_factory.mktemp("bert")),
        [
            replace(one, picture_vector=np.ones(4, np.float16))
            for one in sample_dialogs(tmp_path_factory.mktemp("data"))
        ],
    )

    def resolver(base, more, **changes):
        settings = tiny_settings(base, encoder, **changes)
        info = CorefInfo(**COMMON, settings=settings, negatives=NEGATIVES, **more)
        return resolvers.NETWORKS[settings.system].untrained(info)

    def ranker(**changes):
        settings = tiny_settings(SETTINGS.train_dialog, encoder, max_positions=POSITIONS, **changes)
        info = DialogInfo(**COMMON, analyse=SETTINGS.analyse, settings=settings, feature_width=8)
        model = rankers.NETWORKS[settings.system].untrained(info)
        model.start_training([PICTURE], dict)
        cache = model.subword_cache(FreshStrings(TEXTS, LexiconAnalyser()))
        return model, model.training_batch([Example(DIALOG, PICTURE, 0), Example(DIALOG, None, 1)], cache)

    def make(name):
        if name == "pointer":
            model = resolver(SETTINGS.train_coref, {}, pointer_share=1.0, adapter_rank=4)
            return model, model.pointer_batch([CHAT, CHAT])
        if name in ("shared", "cross"):
            return ranker(attention=name, mask_share=0.3)
        if name in rankers.NETWORKS:
            return ranker(system=name, recurrent_width=16)
        if name == "fine_tuned":
            model = resolver(SETTINGS.train_coref, {"guessed_words": ["it", "dog"]}, pool_loss_weight=1.0)
        else:
            base = SETTINGS.coref_variant(name)
            model = resolver(base, {"picture_width": 4 if base.picture_vector else None})
        examples = zip(inputs_of(dialogs, "pool"), map(vispro_labels, dialogs), strict=True)
        return model, model.training_batch(list(examples))

    return make


def on_fake_cuda(model, batch):
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        for part in model.modules():
            for name, one in list(part.named_parameters(recurse=False)):
                setattr(part, name, torch.nn.Parameter(one.to("cuda:0"), requires_grad=False))
            for name, one in list(part.named_buffers(recurse=False)):
                setattr(part, name, one.to("cuda:0"))
        return model(to_device(batch, torch.device("cuda:0")))


@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="needs torch for CUDA")
@pytest.mark.parametrize("name", ["fine_tuned", "pointer", "shared", "cross"])
def test_the_forward_pass_runs_on_fake_cuda_tensors(name, network_and_batch):
    assert {loss.device.type for loss in on_fake_cuda(*network_and_batch(name)).values()} == {"cuda"}


def with_another_default_device(model, batch):
    with torch.device("meta"), torch.no_grad():
        return model(batch)


@pytest.mark.parametrize(
    "name", ["end_to_end_visual", "viscoref", "late_fusion", "hierarchical", "memory_network"]
)
def test_a_network_that_reads_its_values_makes_every_tensor_on_its_own_device(name, network_and_batch):
    """Fake tensors have no values. So here the CPU plays the GPU, and "meta" plays the CPU."""
    model, batch = network_and_batch(name)
    with torch.no_grad():
        expected = model.eval()(batch)
    torch.testing.assert_close(with_another_default_device(model, batch), expected)


def rightly_on_the_cpu(function):
    def call(*arguments, **options):
        with CPU:
            return function(*arguments, **options)

    return call


def assert_detects_on_its_own_device(model):
    prepared = [model.prepare(IMAGE)]
    (expected,) = model.detect_prepared(prepared)  # first, as torchvision works its scales out on the CPU
    (found,) = with_another_default_device(model.detect_prepared, prepared)
    np.testing.assert_equal(asdict(found), asdict(expected))


@pytest.mark.parametrize("detector", ["detr", "conditional_detr", "rt_detr_v2"])
def test_a_detector_and_the_picture_encoder_make_every_tensor_on_their_own_device(detector, tmp_path):
    models = {
        "model": str(save_tiny_detector(tmp_path / "detector", detector)),
        "picture_encoder": str(save_tiny_picture_encoder(tmp_path / "encoder")),
    }
    model = load_detector(SETTINGS.detect.model_copy(update=models | {"short_side": 96}), CPU)
    model.fixes_shapes, model.pictures_per_pass = True, 2  # as on a GPU
    assert_detects_on_its_own_device(model)


@pytest.mark.parametrize("name", ["fasterrcnn_resnet50_fpn_v2", "retinanet_resnet50_fpn_v2"])
def test_a_torchvision_detector_makes_every_tensor_on_its_own_device(name, tmp_path, monkeypatch):
    monkeypatch.setattr(LevelMapper, "__call__", rightly_on_the_cpu(LevelMapper.__call__))  # it adds a scalar
    network = get_model(name, weights=None, weights_backbone=None)
    torch.save(network.state_dict(), tmp_path / "weights.pth")
    settings = {"backend": "torchvision", "model": name, "weights": str(tmp_path / "weights.pth")}
    model = load_detector(SETTINGS.detect.model_copy(update=settings | {"short_side": 64}), CPU)
    assert_detects_on_its_own_device(model)


def test_the_box_finder_makes_every_tensor_on_its_own_device(tmp_path):
    finder = BoxFinder(str(save_tiny_box_finder(tmp_path)), CPU)
    finder._tokenizer, finder._processor = map(rightly_on_the_cpu, (finder._tokenizer, finder._processor))
    propose = partial(finder.propose, IMAGE)
    np.testing.assert_equal(with_another_default_device(propose, ["dog"]), propose(["dog"]))


class Forgetful(torch.nn.Module):
    def forward(self, batch):
        return batch + torch.arange(3)


@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="needs torch for CUDA")
@pytest.mark.parametrize("run", [on_fake_cuda, with_another_default_device])
def test_a_tensor_that_is_left_behind_is_noticed(run):
    with pytest.raises(RuntimeError, match="device"):
        run(Forgetful(), torch.ones(3))
