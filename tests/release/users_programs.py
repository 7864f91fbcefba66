"""Users' programs, which run in a workspace on whichever release is imported. It prints what they give.

With a release's docs folder as its argument, it also runs that manual's examples.
"""

import io
import json
import os
import re
import runpy
import shlex
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

from viscoref import Dialog, Ranker, Resolver

TURNS = ["Is he wet?", "No, he isn't.", "What is with his dog?", "a tail", "Is it sunny"]


def used_models():
    def resolved(model=None):
        return [asdict(one) for one in Resolver(model).resolve_all(dialogs)]

    def ranked(model=None):
        return [asdict(one) for one in Ranker(model).answer_all(dialogs)]

    dialogs = [
        Dialog(TURNS, caption="The man with a dog.", picture="photo.jpg"),
        Dialog(TURNS, options=["yes", "no", "it is wet"]),
    ]
    return {
        "champions": {"resolver": resolved(), "ranker": ranked()},
        "resolvers": {folder.name: resolved(folder) for folder in Path("outputs/train_coref").iterdir()},
        "rankers": {folder.name: ranked(folder) for folder in Path("outputs/train_dialog").iterdir()},
    }


def served_models():
    import mlflow.pyfunc

    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{Path.cwd()}/.viscoref/mlflow/mlflow.db"
    # viscoref is already imported, so the models' stored served.py gets this viscoref, and not its own copy.
    return [
        mlflow.pyfunc.load_model(f"models:/viscoref-{task}@champion")
        .predict([{"turns": TURNS}])
        .to_dict("records")
        for task in ("coref", "dialog")
    ]


def printed_by(program):
    with redirect_stdout(io.StringIO()) as printed:
        program()
    return printed.getvalue()


def command(words):
    sys.argv = words
    try:
        runpy.run_module("viscoref", run_name="__main__")
    except SystemExit as stopped:
        assert not stopped.code, f"{shlex.join(words)} failed"


def outcome_of(line):
    """The JSON that a command prints, and the files that it writes."""
    words = shlex.split(line, comments=True)
    has_json = words[1] in ("resolve", "answer", "score")
    printed = printed_by(lambda: command(words + ["--json"] * has_json))
    written = {
        flag: Path(name).read_text() for flag, name in pairwise(words) if flag in ("--out", "--rewritten")
    }
    for flag, text in written.items():
        if text.startswith(("{", "[")):
            written[flag] = [json.loads(one) for one in re.split(r"\n(?=[{[])", text)]
    return written | ({"printed": json.loads(printed)} if has_json else {})


def followed_manual(docs):
    text = "".join((docs / page).read_text() for page in ("using.md", "logs.md", "scores.md"))
    programs = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    # A model hub's id would need the network.
    lines = re.findall(
        r"^viscoref (?:resolve|answer|export|predict|score) (?!.*my-team/).*", text, re.MULTILINE
    )
    return {
        "programs": [printed_by(lambda source=source: exec(source, {})) for source in programs],
        "commands": {line: outcome_of(line) for line in lines},
    }


results = used_models() | (followed_manual(Path(sys.argv[1])) if sys.argv[1:] else {})
print(json.dumps(results | {"served": served_models()}))
