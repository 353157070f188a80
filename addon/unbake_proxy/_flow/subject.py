"""TEMPORARY"""

from unbake_proxy._flow.sites import locate  # noqa: F401

examine = None
