"""The pointer, which reads a dialog as it was written, and chooses each pronoun's phrase itself."""
