"""Errors, files, settings and paths. Every other package may import it."""
