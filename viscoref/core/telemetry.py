"""Switches that stop the libraries from reporting to their makers. Set them before importing any."""

import os

_SWITCHES = {
    "DO_NOT_TRACK": "true",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head node posts one report even when opted out.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
}


def switch_off_onnx_telemetry() -> None:
    """Apart, because it is also called inside users' programs, whose other libraries are their own affair."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def switch_off_telemetry() -> None:
    for name, value in _SWITCHES.items():
        os.environ.setdefault(name, value)
    if not os.environ.get("RAY_ADDRESS"):
        # Without this, a local Ray listens on the machine's outside address.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
