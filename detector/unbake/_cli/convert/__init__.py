"""`unbake convert`."""
