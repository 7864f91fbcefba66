from dataclasses import replace

import pytest
import ray
import torch

from tests.cli.running import run_command
from tests.workspaces import folder_workspace
from viscoref.core import resources
from viscoref.core.errors import ResourceError
from viscoref.pipelines.runtime.cluster import ray_cluster
from viscoref.pipelines.runtime.gpu_check import Card, Trial, judge, run_kernels
from viscoref.workspace.creating import create_workspace

H100 = Card("H100", 90, 85.0, None)
SOUND = Trial(13, 13, ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_120"], [H100])


@pytest.mark.parametrize("capability", [75, 89, 90, 103, 130])
def test_a_card_of_a_generation_that_torch_has_kernels_for_passes(capability):
    card = replace(H100, capability=capability)
    assert f"H100 (sm_{capability}, 85 GB)" in judge(replace(SOUND, cards=[card]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"torch_cuda": None, "cards": []}, "built without CUDA"),
        ({"driver_cuda": None, "cards": []}, "driver library can't be loaded"),
        ({"driver_cuda": 12, "cards": []}, "runs only CUDA 12; install driver 580 or later"),
        ({"cards": []}, "torch sees no GPU"),
        ({"cards": [H100, Card("V100", 70, 16.0, "no kernel image")]}, "V100 is sm_70, and torch has"),
        (
            {"cards": [replace(H100, fault="uncorrectable ECC error")]},
            r"ECC error\); check it with nvidia-smi",
        ),
    ],
)
def test_each_fault_is_named_with_its_mend(changes, message):
    with pytest.raises(ResourceError, match=f"{message}.*, or set VISCOREF_GPUS=0"):
        judge(replace(SOUND, **changes))


@pytest.mark.parametrize("kernel", ["conv2d", "scaled_dot_product_attention"])
def test_the_trials_kernels_pass_on_a_cpu_unless_one_is_wrong(kernel, monkeypatch):
    run_kernels("cpu")
    monkeypatch.setattr(torch.nn.functional, kernel, lambda *_: torch.tensor(torch.nan))
    with pytest.raises(RuntimeError, match="wrong result"):
        run_kernels("cpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine whose torch has no GPU")
def test_a_gpu_that_torch_cannot_use_stops_a_run_before_any_stage(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(folder_workspace(tmp_path, acquire={"source": "demo"}).root)
    monkeypatch.setattr(resources, "local_gpus", lambda: 1)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("VISCOREF_GPUS", raising=False)
    error = run_command(capsys, "run").error
    assert "set VISCOREF_GPUS=0" in error and "crashed" not in error and not (tmp_path / "outputs").exists()
    monkeypatch.setenv("VISCOREF_GPUS", "0")
    assert run_command(capsys, "doctor").code == 0


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine whose torch has no GPU")
def test_so_does_such_a_gpu_on_a_node_of_the_users_cluster(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(folder_workspace(tmp_path, acquire={"source": "demo"}).root)
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
    monkeypatch.delenv("VISCOREF_GPUS", raising=False)
    with ray_cluster():
        monkeypatch.setenv("RAY_ADDRESS", ray.get_runtime_context().gcs_address)
        error = run_command(capsys, "run").error
    assert "on the node 127.0.0.1" in error and "set VISCOREF_GPUS=0" in error
    assert not (tmp_path / "outputs").exists()


@pytest.mark.parametrize(
    ("profile", "gpus", "warns"), [("full", "", True), ("full", "0", False), ("cpu", "", False)]
)
def test_the_full_profile_warns_of_a_missing_gpu(profile, gpus, warns, tmp_path, capsys, monkeypatch):
    create_workspace(tmp_path, profile, None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resources, "local_gpus", lambda: 0)
    monkeypatch.setenv("VISCOREF_GPUS", gpus)
    findings = run_command(capsys, "doctor", "--json").json
    assert [one["status"] for one in findings if one["check"] == "gpus"] == ["warning"] * warns
