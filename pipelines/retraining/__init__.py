"""Scheduled retraining: judging a new model against the champion, and rolling back."""
