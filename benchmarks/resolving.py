"""How many dialogs a second `Resolver.resolve_all` takes without pictures, against the first release.

Both get VisPro's test dialogs as text, and the same weights. The release's code comes from git history.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import checkout  # noqa: F401
from inputs import vispro_file

from tests.release.installing import install_release
from viscoref import ViscorefError
from viscoref.core.model_info import ADDED_SINCE_FIRST_RELEASE
from viscoref.core.settings import CorefSettings
from viscoref.models.coref.systems import saved_network
from viscoref.pipelines.tracking.locate import model_folder

# It uses only the public API, which both versions have.
TIMING = """
import json, sys, time
from viscoref import Dialog, Resolver
resolver = Resolver(sys.argv[1])
dialogs = [Dialog(turns, caption=caption) for caption, *turns in json.load(sys.stdin)]
resolver.resolve_all(dialogs[:10])
started = time.perf_counter()
resolver.resolve_all(dialogs)
print(len(dialogs) / (time.perf_counter() - started))
"""


def save_for_the_release(model: Path, folder: Path) -> None:
    """Without the parts that only `pool` uses, and the settings that the release doesn't know."""
    network = saved_network(model)
    added = ADDED_SINCE_FIRST_RELEASE[CorefSettings]
    settings = network.info.settings.model_copy(
        update={name: CorefSettings.model_fields[name].default for name in added}
    )
    info = network.info.model_copy(update={"settings": settings, "guessed_words": []})
    plain = type(network)(info, network.encoder, network.tokenizer)
    plain.load_state_dict({name: network.state_dict()[name] for name in plain.state_dict()})
    plain.save(folder)


def measure(data: Path, model: Path) -> dict[str, Any]:
    texts = [list(map(" ".join, one.sentences)) for one in vispro_file(data, "test")]

    def rate(folder: Path, **environment: str) -> float:
        command, given = [sys.executable, "-P", "-c", TIMING, str(folder)], json.dumps(texts).encode()
        return float(subprocess.check_output(command, input=given, env=os.environ | environment))

    with tempfile.TemporaryDirectory(prefix="viscoref-resolving-") as name:
        site, copy = Path(name, "site"), Path(name, "model")
        if not install_release(site):
            sys.exit("error: the first release is not in git history; use a full clone")
        save_for_the_release(model, copy)
        release, today = rate(copy, PYTHONPATH=str(site)), rate(model)
    return {"dialogs": len(texts), "release": release, "today": today, "speedup": today / release}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds VisPro's test file")
    parser.add_argument("--model", help="a folder, an MLflow URI or a hub id; by default the workspace's")
    arguments = parser.parse_args()
    try:
        print(json.dumps(measure(arguments.data, model_folder("coref", arguments.model))))
    except ViscorefError as error:
        sys.exit(f"error: {error}")
