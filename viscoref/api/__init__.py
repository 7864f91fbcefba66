"""Using trained models on people's own dialogs: the public API, and its form as an MLflow model."""
