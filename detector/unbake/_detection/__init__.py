"""From a body and what is known beside it to a `Detection`."""

import sys
from importlib import import_module

# Pickles from unbake 1.0 name their classes by modules that are gone. This package answers for them all.
_PICKLED_MODULES = ("unbake._verdict", "unbake._hints", "unbake._explain", "unbake._charsets")
_PICKLED_CLASSES = {
    "Candidate": "_detection.result",
    "CharacterSets": "_encodings.repertoires",
    "Detection": "_detection.result",
    "Explanation": "_detection.explain",
    "Hints": "_detection.old_pickles",
    "Row": "_detection.explain",
    "Verdict": "_detection.old_pickles",
}
sys.modules.update(dict.fromkeys(_PICKLED_MODULES, sys.modules[__name__]))


def __getattr__(name: str) -> object:
    if name not in _PICKLED_CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"unbake.{_PICKLED_CLASSES[name]}"), name)
