"""Finding the boxes of the things that a dialog's pronouns and phrases stand for."""
