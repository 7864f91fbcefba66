"""What a GPU needs of a training step, as far as a CPU that takes a GPU's paths can show it."""

import sys
from contextlib import contextmanager

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from tests.models.coref.resolving import NEGATIVES, sample_dialogs
from tests.models.dialog.ranking import CAPTION, DIALOG, OPTIONS, PICTURE, ROUNDS, TEXTS, random_picture
from tests.models.tiny import POSITIONS, SETTINGS, save_tiny_bert, tiny_settings
from viscoref.core.errors import ResourceError
from viscoref.core.model_info import CorefInfo, DialogInfo
from viscoref.corpora.records import Dialog
from viscoref.corpora.strings import FreshStrings
from viscoref.english.lexicon import LexiconAnalyser
from viscoref.models.coref.fine_tuned import VisCoref
from viscoref.models.coref.inputs import build_input
from viscoref.models.coref.targets import vispro_labels
from viscoref.models.dialog.interface import Example
from viscoref.models.dialog.ranking import score_options
from viscoref.models.dialog.transformer import DialogTransformer
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.ray_train import memory_notice
from viscoref.pipelines.training.task import Rank

COMMON = {"synthetic": True, "detect": SETTINGS.detect}
STEPS = {"batch_size": 3, "steps": 2, "precision": "float32"}
every_network = pytest.mark.parametrize("network", ["shared", "cross", "resolver"])


class RankerTask:
    def __init__(self, encoder, attention):
        changes = {"attention": attention, "max_positions": POSITIONS, "mask_share": 0.3}
        self.settings = tiny_settings(SETTINGS.train_dialog, encoder, **STEPS, **changes)

    def build_model(self):
        info = DialogInfo(**COMMON, analyse=SETTINGS.analyse, settings=self.settings, feature_width=8)
        model = DialogTransformer.untrained(info)
        model.start_training([], dict)
        self.cache = model.subword_cache(FreshStrings(TEXTS, LexiconAnalyser()))
        return model

    def batch(self, model, step, positions):
        dialogs = [
            (DIALOG, PICTURE),
            (Dialog("1", "", ROUNDS), None),
            (Dialog("2", CAPTION, ROUNDS[2:]), random_picture(1)),
        ]
        return model.training_batch([Example(*dialogs[one % 3], one) for one in positions], self.cache)


class ResolverTask:
    def __init__(self, encoder, dialogs):
        self.settings, self.dialogs = (
            tiny_settings(SETTINGS.train_coref, encoder, **STEPS, pool_loss_weight=1.0, average_share=1.0),
            dialogs,
        )

    def build_model(self):
        words = ["is", "it", "man", "dog"]
        return VisCoref.untrained(
            CorefInfo(**COMMON, settings=self.settings, negatives=[], guessed_words=words)
        )

    def batch(self, model, step, positions):
        dialogs = [self.dialogs[one % 3] for one in positions]
        return model.training_batch(
            [(build_input(one, "pool", NEGATIVES, 0), vispro_labels(one)) for one in dialogs]
        )


@pytest.fixture(scope="module")
def learner_of(tmp_path_factory):
    encoder, dialogs = (
        save_tiny_bert(tmp_path_factory.mktemp("bert")),
        sample_dialogs(tmp_path_factory.mktemp("data")),
    )

    def make(network):
        task = ResolverTask(encoder, dialogs) if network == "resolver" else RankerTask(encoder, network)
        return Learner(task, Rank(), torch.device("cpu"))

    return make


@pytest.fixture
def take_a_gpus_paths(monkeypatch):
    return lambda: monkeypatch.setattr("viscoref.models.gpu._WITHOUT_PADDING", ())


def losses_and_gradient(learner):
    losses = learner.backward(next(learner.batches()))
    gradient = {
        name: one.grad.clone() for name, one in learner.model.named_parameters() if one.grad is not None
    }
    assert sum(one.norm() for one in gradient.values()) > 0.1
    return losses, gradient


@every_network
def test_accumulated_and_whole_batches_give_the_same_gradient(network, learner_of):
    learner = learner_of(network)
    whole = losses_and_gradient(learner)
    for learner.dialogs_in_pass, passes in ((2, 2), (1, 3)):
        assert len(next(learner.batches())) == passes
        torch.testing.assert_close(losses_and_gradient(learner), whole, rtol=1e-3, atol=1e-5)


@every_network
def test_a_gpus_padding_changes_no_gradient(network, learner_of, take_a_gpus_paths):
    learner = learner_of(network)
    tight = losses_and_gradient(learner)
    take_a_gpus_paths()
    torch.testing.assert_close(losses_and_gradient(learner), tight, rtol=1e-3, atol=1e-5)
    if network != "resolver":
        [batch] = next(learner.batches())
        assert {block.keys.shape[1] % 64 for block in batch.packed.blocks} == {0}


def run_out_of_memory(module, passes):
    """Fail in these backward passes, counted from 0, when a part of the gradient has already been added."""
    count = iter(range(100))

    def fail(_):
        if next(count) in passes:
            raise torch.OutOfMemoryError("CUDA out of memory")

    module.weight.register_hook(fail)


def test_a_step_that_runs_out_of_memory_is_taken_again_in_smaller_passes(learner_of, take_a_gpus_paths):
    take_a_gpus_paths()  # so that the loaders' processes have to start again too
    roomy, cramped = learner_of("shared"), learner_of("shared")
    # The whole of the first step fails, and so does the second pass of the second step.
    run_out_of_memory(cramped.model.tag_embedding, {0, 4})
    for expected, found, size in zip(roomy.steps(), cramped.steps(), (2, 1), strict=True):
        assert cramped.dialogs_in_pass == size
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5)
        gradients = ([one.grad for one in learner.model.parameters()] for learner in (roomy, cramped))
        torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_after_running_out_of_memory_the_cache_is_freed_and_the_user_is_told_once(
    learner_of, monkeypatch, capsys
):
    learner, freed, tell = learner_of("shared"), [], memory_notice()
    learner._validate = dict
    run_out_of_memory(learner.model.tag_embedding, {1})

    def empty_cache():
        holds_tensors = sys.exception() or any(one.grad is not None for one in learner.model.parameters())
        freed.append((learner.step, bool(holds_tensors)))

    monkeypatch.setattr(torch.cuda, "empty_cache", empty_cache)
    said = []
    learner.fit(lambda: said.append(tell(learner.curve) or capsys.readouterr().err), lambda point: None)
    tell(learner.curve)
    assert freed == [(1, False)]
    assert ["ran out of memory" in one for one in (*said, capsys.readouterr().err)] == [False, True, False]


def test_too_little_memory_for_one_dialog_gets_one_line_with_the_mend(learner_of):
    learner = learner_of("shared")
    run_out_of_memory(learner.model.tag_embedding, range(100))
    with pytest.raises(ResourceError, match=r"^the GPU has too little free memory.*larger GPU.*\Z"):
        learner.fit(lambda: None, lambda point: None)
    assert learner.dialogs_in_pass == 1

    def fail(*_):
        raise torch.OutOfMemoryError

    learner.model.tag_embedding.register_forward_hook(fail)
    with pytest.raises(ResourceError, match="too little free memory"):
        score_options(learner.model, learner.task.cache, DIALOG, None, {0: OPTIONS})


@contextmanager
def host_waits():
    """Collect the calls in which a GPU's host would wait: to read a value or a size, or to send a list."""
    found, aten = [], torch.ops.aten

    class Reads(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            if function.__name__ in ("tolist", "numpy", "cpu"):
                found.append(function.__name__)
            return function(*arguments, **options or {})

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            if operator.overloadpacket in (aten.index, aten.index_put, aten.index_put_):
                waits = any(index is not None and index.dtype == torch.bool for index in arguments[1])
            elif operator.overloadpacket == aten.lift_fresh:
                waits = arguments[0].ndim > 0
            else:
                waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operator.tags}
            if waits:
                found.append(str(operator))
            return operator(*arguments, **options or {})

    with Reads(), Operators():
        yield found


@pytest.mark.parametrize(
    "wait",
    [
        lambda values: values[0].item(),
        lambda values: bool(values.any()),
        lambda values: values.tolist(),
        lambda values: values.nonzero(),
        lambda values: values.bincount(),
        lambda values: values[values > 0],
        lambda values: values[[0, 1]],
        lambda values: values.new_tensor([1, 2]),
    ],
)
def test_each_kind_of_wait_is_noticed(wait):
    values = torch.arange(3)
    with host_waits() as found:
        wait(values)
    assert found


@every_network
def test_the_host_never_waits_for_the_device_within_a_step(network, learner_of, take_a_gpus_paths):
    take_a_gpus_paths()
    learner = learner_of(network)
    made_by_loaders = list(learner.batches())
    learner.batches = lambda: made_by_loaders
    with host_waits() as found:
        assert len(list(learner.steps())) == 2
    assert not found


def test_no_kernel_is_planned_or_compiled_at_run_time():
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    # Triton's kernel would be registered from Python, over torch's own.
    kernels = torch._C._dispatch_dump("aten::bmm").splitlines()
    assert not [kernel for kernel in kernels if kernel.startswith("CUDA:") and "registry.py" in kernel]


@every_network
def test_no_kernel_is_fetched_from_the_hub_at_a_validation(network, learner_of, monkeypatch):
    model, asked = learner_of(network).model, []
    # On a CPU the library's own function would find nothing to fetch.
    monkeypatch.setattr("transformers.modeling_utils.kernelize", lambda *given, **_: asked.append(given))
    model.eval().train()
    assert not asked and not model.encoder.use_kernels
