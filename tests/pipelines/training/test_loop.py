"""The loop on the demo's data, with a tiny encoder."""

import pickle
from dataclasses import replace

import pytest
import ray.train
import torch
from ray.train.torch import TorchTrainer
from safetensors.torch import load_file, save_file
from torch.nn.utils import parameters_to_vector

from tests.models.tiny import save_tiny_bert, tiny_settings
from viscoref.core.errors import InputError, ResourceError, SettingsError
from viscoref.core.model_info import CorefInfo, DialogInfo, read_info
from viscoref.demo.corpus import FIRST_IMAGE_ID
from viscoref.models.coref.systems import load_resolver
from viscoref.pipelines.data.coref_data import load_coref_data
from viscoref.pipelines.data.pointer_texts import pointer_texts
from viscoref.pipelines.data.region_store import RegionStore
from viscoref.pipelines.runtime.cluster import plan_workers
from viscoref.pipelines.training.coref import CorefTask
from viscoref.pipelines.training.dialog import DialogTask
from viscoref.pipelines.training.loop import Learner
from viscoref.pipelines.training.task import Rank

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def make_task(tiny_run, tmp_path_factory):
    encoder, output = save_tiny_bert(tmp_path_factory.mktemp("bert")), tiny_run.output

    def make(name, **changes):
        info = read_info(output(f"train_{name}", "main"), CorefInfo if name == "coref" else DialogInfo)
        changes |= {"max_positions": 128} if name == "dialog" else {}
        settings = tiny_settings(info.settings, encoder, precision="float32", **changes)
        info = info.model_copy(update={"settings": settings})
        if name == "dialog":
            return DialogTask(
                info,
                output("options"),
                output("analyse"),
                output("detect"),
                [str(FIRST_IMAGE_ID + number) for number in range(8)],
            )
        data = load_coref_data(output("ingest"), output("analyse"), RegionStore(output("detect")), settings)
        del data.val[2:]
        texts, _ = pointer_texts(data, settings.shares, output("ingest"))
        return CorefTask(info, replace(data, texts=texts))

    return make


@pytest.mark.usefixtures("shared_ray")
def test_one_worker_and_two_give_the_same_gradient(make_task, tmp_path, monkeypatch):
    # Three dialogs, so that the two workers' shares differ in size.
    tasks = {name: pickle.dumps(make_task(name, batch_size=3)) for name in ("coref", "dialog")}

    def gradient(name, rank):
        learner = Learner(pickle.loads(tasks[name]), rank, torch.device("cpu"))
        learner.backward(next(learner.batches()))
        return {
            key: value.grad.clone()
            for key, value in learner.model.named_parameters()
            if value.grad is not None
        }

    def on_each_worker():
        rank = Rank(ray.train.get_context().get_world_rank(), ray.train.get_context().get_world_size())
        for name in tasks:
            save_file(gradient(name, rank), tmp_path / f"{name}-{rank.index}.safetensors")

    scaling, run = ray.train.ScalingConfig(num_workers=2), ray.train.RunConfig(storage_path=str(tmp_path))
    TorchTrainer(on_each_worker, scaling_config=scaling, run_config=run).fit()
    monkeypatch.setenv("VISCOREF_WORKERS", "1000")
    with pytest.raises(ResourceError, match="1,000 workers are wanted"):
        plan_workers(at_most=2)

    for name in tasks:
        alone = gradient(name, Rank())
        assert sum(value.norm() for value in alone.values()) > 0.1
        for index in (0, 1):
            together = load_file(tmp_path / f"{name}-{index}.safetensors")
            torch.testing.assert_close(together, alone, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("name", "share"), [("coref", 0.0), ("dialog", 0.0), ("coref", 0.5), ("coref", 1.0)])
def test_resumed_training_ends_with_the_same_weights(make_task, name, share, tmp_path):
    def learner():
        return Learner(
            make_task(name, steps=4, validate_every=2, dropout=0.1, average_share=share), Rank(), CPU
        )

    whole = learner()
    whole.fit(lambda: None, lambda point: whole.save(tmp_path / str(point["step"])))
    resumed = learner()
    resumed.restore(tmp_path / "2")
    assert not torch.equal(*(list(one.model.parameters())[3] for one in (whole, resumed)))
    resumed.fit(lambda: None, lambda point: resumed.save(tmp_path / "resumed"))
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict())
    torch.testing.assert_close(
        *(load_file(tmp_path / one / "model/weights.safetensors") for one in ("resumed", "4"))
    )
    assert [point["step"] for point in resumed.curve] == [1, 2, 3, 4]

    (tmp_path / "2" / "optimiser.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="is damaged"):
        resumed.restore(tmp_path / "2")


@pytest.mark.parametrize("name", ["coref", "dialog"])
def test_the_seed_decides_the_first_weights_and_the_batches(make_task, name):
    learners = [Learner(make_task(name, seed=seed, dropout=0.0), Rank(), CPU) for seed in (0, 0, 1)]
    first, again, other = (parameters_to_vector(one.model.parameters()) for one in learners)
    assert torch.equal(first, again) and not torch.equal(first, other)
    model = learners[0].model.eval()
    first, again, other = (sum(model(next(one.batches())[0]).values()).item() for one in learners)
    assert first == again != other


def test_the_saved_model_is_the_mean_of_the_last_steps_of_an_unchanged_training(make_task, tmp_path):
    plain, averaging = (
        Learner(make_task("coref", steps=6, validate_every=4, average_share=share), Rank(), CPU)
        for share in (0.0, 0.5)
    )
    each = [parameters_to_vector(plain.model.parameters()).detach() for _ in plain.steps()]
    averaging.fit(lambda: None, lambda point: averaging.save(tmp_path))
    saved = parameters_to_vector(load_resolver(tmp_path / "model").cpu().parameters())
    torch.testing.assert_close(saved, torch.stack(each[3:]).mean(0))
    assert not torch.allclose(saved, each[-1], atol=1e-4)


def test_a_loss_that_is_not_finite_stops_training(make_task):
    task = make_task("dialog", steps=20, learning_rate=1e30, head_learning_rate=1e30)
    with pytest.raises(SettingsError, match="lower the learning rates"):
        Learner(task, Rank(), CPU).fit(lambda: None, lambda point: None)
