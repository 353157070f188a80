"""Chooses the engine: the C kernel if it was built, else the Python reference."""

import os
from array import array
from collections.abc import Sequence
from functools import cache
from typing import Protocol

from unbake._methods.model import Model, load_model
from unbake._methods.survey import Survey as Survey
from unbake._methods.tuning import TUNING, Tuning

# The plain tuples behind `composite.Answer` and `composite.Ranking`.
RawAnswer = tuple[int, int, int, int]
RawRanking = tuple[tuple[RawAnswer, ...], int, bytes, bool]


class Engine(Protocol):
    def survey(self, body: bytes, /) -> Survey: ...

    def rank(self, body: bytes, hints: bytes, utf8: int, /) -> RawRanking:
        """`hints` holds signed 16-bit costs: see `composite.rank`."""

    def misfit(self, sample: bytes, encoding: int, language: int, letter_cost: int, /) -> int:
        """See `word_costs.misfit`. `sample` is the one that `rank` returns."""

    def language(self, text: bytes, hints: bytes, encoding: int, /) -> int:
        """The number of the text's language, or -1: see `language.best_language`."""

    # These three are described in `_web/markup.py`.
    def visible_bytes(self, body: bytes, /) -> bytes: ...
    def with_blank_comments(self, page: bytes, /) -> bytes: ...
    def has_forms_or_frames(self, page: bytes, /) -> bool: ...

    def text_costs(self, words: bytes, /) -> tuple[Sequence[int], int]:
        """For words in UTF-8, joined by spaces: their cost in each language, and their length."""


def kernel_engine(model: Model, tuning: Tuning = TUNING) -> Engine:
    from unbake._kernel import Kernel

    return Kernel(model.tables, array("i", tuning).tobytes(), model.english)


def _kernel_name() -> str | None:
    if os.environ.get("UNBAKE_PURE_PYTHON", "") not in ("", "0"):
        return None
    try:
        from unbake._kernel import VECTORS
    except ImportError:
        return None
    return f"C kernel ({VECTORS})"


_KERNEL_NAME = _kernel_name()
ENGINE_NAME = _KERNEL_NAME or "pure Python"


@cache
def load_engine() -> Engine:
    if _KERNEL_NAME:
        return kernel_engine(load_model())
    from unbake._methods.python_engine import ReferenceEngine

    return ReferenceEngine(load_model(), TUNING)
