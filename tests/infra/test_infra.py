"""The files of infra/, as far as they can be checked with neither a cluster nor a container engine."""

import json
import os
import shutil
import subprocess
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from viscoref import __version__

INFRA = Path(__file__).parents[2] / "infra"


def test_the_launcher_file_fits_rays_schema_and_opens_nothing():
    cluster = YAML(typ="safe").load(INFRA / "cluster.yaml")
    jsonschema.validate(cluster, json.loads((files("ray.autoscaler") / "ray-schema.json").read_text()))
    assert all(node["node_config"]["SecurityGroupIds"] for node in cluster["available_node_types"].values())
    for commands in (cluster["head_start_ray_commands"], cluster["worker_start_ray_commands"]):
        assert "RAY_AUTH_MODE=token" in commands[-1] and "0.0.0.0" not in commands[-1]


def test_the_rayjob_has_the_locked_versions_and_the_gpus_that_it_asks_for():
    job, _ = YAML(typ="safe").load_all(INFRA / "rayjob.yaml")
    cluster = job["spec"]["rayClusterSpec"]
    (group,), (head,) = (
        cluster["workerGroupSpecs"],
        cluster["headGroupSpec"]["template"]["spec"]["containers"],
    )
    (worker,), asked = (
        group["template"]["spec"]["containers"],
        {one["name"]: one["value"] for one in head["env"]},
    )
    assert (cluster["rayVersion"], head["image"]) == (version("ray"), f"viscoref:{__version__}")
    assert int(asked["VISCOREF_GPUS"]) == group["replicas"] * worker["resources"]["limits"]["nvidia.com/gpu"]


def test_compose_needs_its_secrets_and_listens_on_loopback():
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")

    def config(**secrets):
        command = ["docker-compose", "--file", INFRA / "compose.yaml", "config", "--format", "json"]
        environment = {"PATH": os.environ["PATH"], **secrets}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    secrets = dict.fromkeys(["POSTGRES_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "chosen")
    for name in secrets:
        assert name in config(**{other: "chosen" for other in secrets if other != name}).stderr
    services = json.loads(config(**secrets).stdout)["services"]
    assert [port["host_ip"] for one in services.values() for port in one.get("ports", [])] == [
        "127.0.0.1"
    ] * 2
    assert f"mlflow=={version('mlflow')}" in services["mlflow"]["build"]["dockerfile_inline"]
