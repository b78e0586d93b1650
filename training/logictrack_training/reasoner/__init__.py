"""Teaching a model to write steps, and to take back the wrong ones."""
