"""MLflow: runs, registered models, and finding the model that a command should use."""
