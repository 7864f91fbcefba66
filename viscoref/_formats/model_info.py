"""Kept because the MLflow models that the first release registered import this name from here."""

from viscoref.core.model_info import INFO_FILE

__all__ = ["INFO_FILE"]
