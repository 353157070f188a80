"""TEMPORARY"""

from unbake._for_proxy import MAX_BODY_BYTES  # noqa: F401
