"""Tokens, tags, word lists and the rules of grammar."""
