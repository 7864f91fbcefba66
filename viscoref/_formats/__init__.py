"""Kept for the MLflow models that the first release registered. The formats are in `_core.formats`."""
