"""Showing the resolver familiar words in place of the names and pronouns that VisPro doesn't teach it."""
