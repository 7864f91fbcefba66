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
import requests
from ruamel.yaml import YAML

from tests.faults.servers import free_ports, mlflow_server
from viscoref import __version__

INFRA = Path(__file__).parents[2] / "infra"
SECRETS = dict.fromkeys(["POSTGRES_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "chosen")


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


def compose_config(**variables):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    command = ["docker-compose", "--file", INFRA / "compose.yaml", "config", "--format", "json"]
    return subprocess.run(
        command, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True
    )


def test_compose_needs_its_secrets_and_listens_on_loopback():
    for name in SECRETS:
        assert name in compose_config(**{other: "chosen" for other in SECRETS if other != name}).stderr
    services = json.loads(compose_config(**SECRETS).stdout)["services"]
    assert [port["host_ip"] for one in services.values() for port in one.get("ports", [])] == [
        "127.0.0.1"
    ] * 2
    assert f"mlflow=={version('mlflow')}" in services["mlflow"]["build"]["dockerfile_inline"]


def test_every_image_looks_for_the_driver_where_gke_mounts_it():
    base = (INFRA / "Dockerfile").read_text().partition("FROM base")[0]
    assert "ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 " in base


def test_the_beam_workers_image_has_the_locked_beam():
    for pin in ("apache/beam_python3.11_sdk:{} ", "'apache-beam[gcp]=={}'"):
        assert pin.format(version("apache-beam")) in (INFRA / "Dockerfile").read_text()


@pytest.mark.slow
def test_composes_mlflow_answers_at_each_of_its_addresses_and_to_their_pages(tmp_path):
    """The addresses are only headers; every request goes to loopback."""
    services = json.loads(compose_config(**SECRETS, BIND_ADDRESS="10.1.2.3", MLFLOW_HOST="lab").stdout)[
        "services"
    ]
    flags = [one for one in services["mlflow"]["command"] if "allowed" in one]
    (port,) = free_ports(1)

    def status(host, page):
        url = f"http://127.0.0.1:{port}/ajax-api/2.0/mlflow/experiments/search"
        headers = {"Host": f"{host}:5000", "Origin": f"http://{page}:5000"}
        return requests.post(url, json={"max_results": 1}, headers=headers, timeout=60).status_code

    with mlflow_server(tmp_path, port, *flags):
        assert {status(host, host) for host in ("localhost", "127.0.0.1", "mlflow", "10.1.2.3", "lab")} == {
            200
        }
        assert status("other", "lab") == status("lab", "other") == 403
