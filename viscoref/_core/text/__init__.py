"""Tokens, tags, noun phrases and pronouns."""
