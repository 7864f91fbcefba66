"""Fitting either model with Ray Train."""
