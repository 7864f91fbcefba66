"""Errors, files, settings, paths, formats, text analysis and metrics. Every other package may import it."""
