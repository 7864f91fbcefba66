"""A user's dialog: its one record and its one reader."""
