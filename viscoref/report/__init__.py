"""The pages that show a run, and resolved dialogs."""
