"""Real servers on loopback: MLflow, SeaweedFS for S3, and a Ray cluster on which viscoref isn't installed."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import sysconfig
import venv
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests
from pyarrow import fs

from tests.faults.processes import Command, started

# Below those that the system hands out, as to Ray, and apart for each of pytest-xdist's processes.
_PORTS = itertools.count(21000 + 200 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")))


def free_ports(count):
    return list(itertools.islice(filter(_is_free, _PORTS), count))


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def _answers(url):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=5).status_code < 500
    return False


@contextmanager
def mlflow_server(folder, port, *flags):
    folder.mkdir(exist_ok=True)
    store = ["--backend-store-uri", f"sqlite:///{folder / 'mlflow.db'}", "--artifacts-destination", folder]
    place = ["--host", "127.0.0.1", "--port", port, "--workers", 1]
    with started(
        folder, "mlflow", "server", *store, *place, *flags, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    ) as server:
        server.wait_for(lambda: _answers(f"http://127.0.0.1:{port}/health"), "MLflow's start")
        yield server


@contextmanager
def s3_server(folder, bucket):
    """Gives the variables that a client needs."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed`; .ci/run shows how to install it")
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
    flags = ["-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"]
    flags += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=50",
    ]
    endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
    with started(
        folder, "weed", "server", *flags, *(f"{n}={port}" for n, port in ports.items()), **keys
    ) as server:
        server.wait_for(lambda: _answers(endpoint), "SeaweedFS's start")
        fs.S3FileSystem(
            access_key=keys["AWS_ACCESS_KEY_ID"],
            secret_key=keys["AWS_SECRET_ACCESS_KEY"],
            endpoint_override=endpoint,
            region="us-east-1",
            allow_bucket_creation=True,
        ).create_dir(bucket)
        yield keys | {"AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1"}


@dataclass
class RayCluster:
    """Each node but the head has one CPU."""

    process: Command
    address: str
    token: str
    cache: Path

    def tell(self, order):
        """`add` a node, or `kill` the newest."""
        done = self.process.output.count("done")
        self.process.process.stdin.write(f"{order}\n".encode())
        self.process.process.stdin.flush()
        self.process.wait_for(lambda: self.process.output.count("done") > done, f"the order to {order}")


@contextmanager
def ray_cluster_without_viscoref(folder, **environment):
    # A folder that a .pth file names is not searched for more of them, so the editable install is left out.
    venv.create(folder / "bare", symlinks=True)
    (site,) = (folder / "bare").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bare" / "bin" / "python"
    # Without this file in its home, a head asks cloud metadata addresses which provider it runs on.
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    (port,), token = free_ports(1), secrets.token_hex(32)
    environment |= {
        "HOME": str(folder),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "PATH": f"{python.parent}:/usr/bin:/bin",
        "PYTHONPATH": "",
        "GLOO_SOCKET_IFNAME": "lo",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_OVERRIDE_RESOURCES": "",
        "RAY_worker_niceness": "0",
        "VISCOREF_WORKERS": "",
        "VISCOREF_GPUS": "",
    }
    assert subprocess.run([python, "-I", "-c", "import viscoref"], capture_output=True).returncode
    with started(
        folder, python, "-P", Path(__file__).with_name("two_nodes.py"), port, **environment
    ) as process:
        process.wait_for(lambda: "done" in process.output, "Ray's start")
        yield RayCluster(process, f"http://127.0.0.1:{port}", token, folder / "cache" / "viscoref")
