"""unbake finds the encoding that gives the right text. See docs/library.md.

The names below are public, with `unbake.compat` and `unbake.integrations`. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from unbake import _decoders  # noqa: F401 (registers the codecs that Python lacks)
from unbake._detection import Candidate, Detection
from unbake._incremental import Detector
from unbake._policy import detect
from unbake._sites import SiteMemory

if TYPE_CHECKING:
    from unbake._charsets import CharacterSets, character_sets
    from unbake._explain import Explanation, explain
    from unbake._text import decode, unquote
    from unbake.declarations import declared_encoding

__version__ = "1.0.0"
__all__ = [
    "Candidate",
    "CharacterSets",
    "Detection",
    "Detector",
    "Explanation",
    "SiteMemory",
    "character_sets",
    "declared_encoding",
    "decode",
    "detect",
    "explain",
    "unquote",
]

# Loaded on first use, so that a program that only detects starts quickly.
_LAZY_MODULES = {
    "CharacterSets": "_charsets",
    "character_sets": "_charsets",
    "Explanation": "_explain",
    "explain": "_explain",
    "decode": "_text",
    "unquote": "_text",
    "declared_encoding": "declarations",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'unbake' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"unbake.{_LAZY_MODULES[name]}"), name)
        return value
