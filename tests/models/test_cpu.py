import pytest
import torch
from torch.nn import functional
from torch.profiler import profile

from viscoref.models import cpu
from viscoref.models.cpu import OneDnnLinearLayers, fastest_linear_layers

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")


def random(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def linear(*arguments, **named):
    """The result, and whether oneDNN computed it."""
    with profile() as calls, OneDnnLinearLayers():
        result = functional.linear(*arguments, **named)
    return result, any(call.name == "mkldnn::_linear_pointwise" for call in calls.events())


in_each_layout = pytest.mark.parametrize(
    "arguments",
    [
        (random(200, 256), random(300, 256), random(300)),
        (random(4, 50, 256), random(300, 256), None),
        (random(50, 4, 256).transpose(0, 1), random(256, 300).T, random(300)),
        (random(200, 512)[:, 256:], random(300, 512)[:, 256:], random(600)[::2]),
    ],
    ids=["plain", "batched without a bias", "transposed", "sliced"],
)


@in_each_layout
def test_onednn_gives_the_usual_result(arguments):
    with torch.inference_mode():
        result, by_onednn = linear(*arguments[:2], bias=arguments[2])
    assert by_onednn
    torch.testing.assert_close(result, functional.linear(*arguments), atol=1e-4, rtol=1e-4)


@in_each_layout
def test_no_layout_gets_onednns_slow_reference_kernel(arguments, capfd):
    with torch.inference_mode(), torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        linear(*arguments)
    kernels = [line for line in capfd.readouterr().out.splitlines() if ",exec," in line]
    assert kernels
    assert not [line for line in kernels if ",ref" in line]


def test_what_onednn_cannot_do_is_left_to_torch():
    states, weight = random(200, 256), random(300, 256).requires_grad_()
    result, by_onednn = linear(states, weight)
    assert result.requires_grad and not by_onednn
    with torch.no_grad():
        assert not linear(states[:2], weight)[1]
        assert not linear(states.double(), weight.double())[1]
        assert linear(states, weight[0])[0].shape == (200,)
        with torch.autocast("cpu", torch.bfloat16):
            assert linear(states, weight)[0].dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("name", "has_avx512", "device", "expected"),
    [
        ("AMD EPYC", True, "cpu", True),
        ("AMD EPYC", True, "cuda", False),
        ("AMD EPYC", False, "cpu", False),
        ("Intel Xeon", True, "cpu", False),
    ],
)
def test_onednn_is_chosen_only_where_it_is_faster(monkeypatch, name, has_avx512, device, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name, "avx512_f": has_avx512})
    monkeypatch.setattr(cpu, "_mkl_is_slow", cpu._mkl_is_slow.__wrapped__)
    assert isinstance(fastest_linear_layers(torch.device(device)), OneDnnLinearLayers) == expected
