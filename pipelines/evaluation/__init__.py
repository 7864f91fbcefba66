"""Scoring a system, analysing it, and comparing it with others."""
