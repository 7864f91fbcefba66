"""Replacing pronouns by what they refer to, wherever that can be done without harm."""
