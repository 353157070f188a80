"""Builds the model file: `python -m training`. See docs/method.md."""
