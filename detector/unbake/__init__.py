"""unbake finds the encoding that gives the right text. See docs/library.md.

The names below are public, with `unbake.compat` and `unbake.integrations`. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from unbake._detection.pieces import Detector
from unbake._detection.precedence import detect
from unbake._detection.result import Candidate, Detection
from unbake._detection.site_memory import SiteMemory
from unbake._encodings import decoders  # noqa: F401 (registers the codecs that Python lacks)

if TYPE_CHECKING:
    from unbake._detection.explain import Explanation, explain
    from unbake._encodings.repertoires import CharacterSets, character_sets
    from unbake._summary import CrawlSummary
    from unbake._text.decode import decode, unquote
    from unbake._text.files import open as open
    from unbake._text.relabel import to_utf8
    from unbake._web.declarations import declared_encoding

__version__ = "3.0.0"
# `open` is public too, but `from unbake import *` must not hide the built-in.
__all__ = [
    "Candidate",
    "CharacterSets",
    "CrawlSummary",
    "Detection",
    "Detector",
    "Explanation",
    "SiteMemory",
    "character_sets",
    "declared_encoding",
    "decode",
    "detect",
    "explain",
    "to_utf8",
    "unquote",
]

# Loaded on first use, so that a program that only detects starts quickly.
_LAZY_MODULES = {
    "CharacterSets": "_encodings.repertoires",
    "character_sets": "_encodings.repertoires",
    "Explanation": "_detection.explain",
    "explain": "_detection.explain",
    "decode": "_text.decode",
    "unquote": "_text.decode",
    "open": "_text.files",
    "to_utf8": "_text.relabel",
    "CrawlSummary": "_summary",
    "declared_encoding": "_web.declarations",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'unbake' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"unbake.{_LAZY_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY_MODULES})
