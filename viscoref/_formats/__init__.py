"""Kept for the MLflow models that the first release registered."""
