"""The dialog transformer with two coreference constraints (Li and Moens 2021)."""
