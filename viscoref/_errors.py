"""Kept because the MLflow models that the first release registered import this name from here."""

from viscoref.core.errors import InputError

__all__ = ["InputError"]
