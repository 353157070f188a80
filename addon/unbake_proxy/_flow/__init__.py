"""A flow's way through the proxy."""
