"""`unbake.declared_encoding`, under the other name that programs may import it by."""

from unbake._web.declarations import declared_encoding

__all__ = ["declared_encoding"]
