"""A user's program, written against the first release. It is run in a workspace, and prints JSON."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from viscoref import Dialog, Ranker, Resolver

os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{Path.cwd()}/.viscoref/mlflow/mlflow.db"
picture = min(Path("outputs/acquire/demo").rglob("*.jpg"))
turns = ["Is he wet?", "No, he isn't.", "What is with his dog?", "a tail", "Is it sunny"]
dialogs = [
    Dialog(turns, caption="The man with a dog.", picture=picture),
    Dialog(turns, options=["yes", "no", "it is wet"]),
]
results = {
    "champions": [*map(asdict, Resolver().resolve_all(dialogs)), *map(asdict, Ranker().answer_all(dialogs))],
    "folders": [
        asdict(Resolver("outputs/train_coref/main").resolve(dialogs[0])),
        asdict(Ranker("outputs/train_dialog/main").answer(dialogs[0])),
    ],
}

import mlflow.pyfunc  # noqa: E402

# viscoref is already imported, so the models' stored served.py gets this viscoref, and not its own copy.
results["served"] = [
    mlflow.pyfunc.load_model(f"models:/viscoref-{task}-demo@champion")
    .predict([{"turns": turns}])
    .to_dict("records")
    for task in ("coref", "dialog")
]
print(json.dumps(results))
