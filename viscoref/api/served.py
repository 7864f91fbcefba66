"""Either model as an MLflow pyfunc. MLflow stores this file as the model's code, and runs it to load it.

The stored copy may run against any later release, so it imports only public names.
"""

import base64
import binascii
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

from viscoref import Dialog, Ranker, Resolver, ViscorefError, allow_code


class ServedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        folder = Path(context.artifacts["model"])
        # Whoever loads this model has already run code that came with it.
        for info in folder.rglob("model.json"):
            if ":" in (system := json.loads(info.read_bytes())["settings"].get("system", "")):
                allow_code(system)
        is_resolver = json.loads((folder / "model.json").read_bytes())["task"] == "coref"
        self._apply = Resolver(folder).resolve if is_resolver else Ranker(folder).answer

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """A row in is a dialog, and a row out is what the command prints with --json."""
        results = []
        for number, row in enumerate(model_input.to_dict("records")):
            try:
                results.append(asdict(self._apply(_dialog(row))))
            except ViscorefError as error:
                raise MlflowException.invalid_parameter_value(f"dialog {number}: {error}") from error
        return pd.DataFrame(results)


def _dialog(row: dict[Any, Any]) -> Dialog:
    # pandas fills in NaN for a key that only other rows have.
    given = {
        key: value.tolist() if isinstance(value, np.ndarray) else value
        for key, value in row.items()
        if isinstance(value, np.ndarray | list) or not pd.isna(value)
    }
    encoded = re.sub(r"^data:[^,]*,", "", str(given.get("picture") or ""))
    try:
        # Never a path: a request must not be able to read the server's files.
        content = base64.b64decode("".join(encoded.split()), validate=True) if encoded else None
    except (binascii.Error, ValueError) as error:
        raise ViscorefError("picture is not base64; send the file's bytes in that encoding") from error
    turns, options = (_numbers_as_text(given.get(key, [])) for key in ("turns", "options"))
    # MLflow refuses a batch in which only some rows have a list, so an empty one stands for none.
    return Dialog(turns, caption=given.get("caption"), picture=content, options=options or None)


def _numbers_as_text(items: list[Any]) -> list[Any]:
    """An answer such as 2 may come as a number."""
    return [str(item) if type(item) in (int, float) else item for item in items]


set_model(ServedModel())
