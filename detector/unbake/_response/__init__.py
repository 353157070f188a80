"""What to do with one response."""
