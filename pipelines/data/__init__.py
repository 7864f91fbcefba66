"""Preparing the data: download, ingest, analyse, select, options, detect, and the splits."""
