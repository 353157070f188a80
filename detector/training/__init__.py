"""Builds the model file: `python -m training`. See docs/training.md."""
