"""Trying every stage on a sample, and projecting the whole run from that."""
