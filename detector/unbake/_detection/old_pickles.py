"""Reads the `Detection` pickles of unbake 1.0, which hold costs and that model's numbers for encodings.

Everything here is frozen as it was then, so that such a pickle gives the answers that it gave.
"""

import math
import sys
from importlib import import_module
from typing import Any, NamedTuple

_ENCODINGS = (
    "UTF-8 windows-1252 windows-1251 GBK Shift_JIS ISO-8859-2 windows-1250 EUC-KR Big5 EUC-JP windows-1254 "
    "windows-1256 KOI8-R windows-874 windows-1257 windows-1255 ISO-8859-15 ISO-8859-7 windows-1253 KOI8-U "
    "IBM866 ISO-8859-5 windows-1258 ISO-8859-13 ISO-8859-4 ISO-8859-8 ISO-8859-8-I x-mac-cyrillic macintosh "
    "ISO-8859-6 IBM855 ISO-8859-3 IBM850 ISO-8859-16 IBM437 KZ-1048 IBM852 VISCII EUC-TW PTCP154 x-mac-ce "
    "IBM857 IBM862 Johab IBM775 ISO-8859-10 ISO-8859-14 KOI8-T cp737 IBM869 IBM865 mac-turkish mac-greek"
)
_BIT = 8

# Those pickles name their classes by modules that are gone. This module stands in for them all.
_OLD_MODULES = ("unbake._verdict", "unbake._hints", "unbake._explain", "unbake._charsets")
_MOVED_CLASSES = {
    "CharacterSets": "_encodings.repertoires",
    "Explanation": "_detection.explain",
    "Row": "_detection.explain",
}
sys.modules.update(dict.fromkeys(_OLD_MODULES, sys.modules[__name__]))


def __getattr__(name: str) -> object:
    if name not in _MOVED_CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"unbake.{_MOVED_CLASSES[name]}"), name)


class Hints(NamedTuple):
    domain: str | None
    language: str | None
    favoured: tuple[tuple[str, int], ...]


class Verdict(NamedTuple):
    encoding: str | None
    method: str
    lead: int
    answers: tuple[tuple[int, int, int, int], ...]
    settled: bool


def answers_in(slots: dict[str, Any]) -> dict[str, Any]:
    """The state of today's pickles, from the slots that the old ones hold."""
    verdict: Verdict = slots["_verdict"]
    names = [verdict.encoding, *(_ENCODINGS.split()[answer[1]] for answer in verdict.answers[1:])]
    costs = [answer[0] for answer in verdict.answers] or [0]
    lowest = min(*costs, verdict.lead)
    *weights, other = (_odds(cost - lowest) for cost in (*costs, verdict.lead))
    total = sum(weights) + other
    return {
        "candidates": [(name, weight / total) for name, weight in zip(names, weights, strict=True)],
        "method": verdict.method,
        **{name: slots[f"_{name}"] for name in ("declared", "codec", "language")},
    }


def _odds(behind: int) -> float:
    return math.exp2(-min(behind, (behind + 4 * _BIT) / 2) / _BIT) if behind < 44 * _BIT else 0.0
