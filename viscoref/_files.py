"""Kept because the MLflow models that the first release registered import this name from here."""

from viscoref.core.files import read_json

__all__ = ["read_json"]
